#!/usr/bin/env bash
# Builds the .deb packages leafd, libleafd0 and libleafd-dev into build/, for the release of Debian
# or Ubuntu that this is.
set -euo pipefail
# shellcheck source=scripts/lib/project.sh
source "$(dirname "$0")/lib/project.sh"

need_packages "${build_packages[@]}" dpkg-dev:dpkg-shlibdeps
build release

umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
version=$("$root/build/release/bin/leafd" --version)
install -D /dev/null debian/control # dpkg-shlibdeps does not run without one.

# Each package is the CMake component of its name, and its folder in packaging/debian.
for package in leafd libleafd0 libleafd-dev; do
  DESTDIR=$work/$package cmake --install "$root/build/release" --prefix /usr --strip \
    --component "$package" >/dev/null
  install -D -m 644 "$root/LICENSE" "$package/usr/share/doc/$package/copyright"
  cp -r --no-preserve=mode "$root/packaging/debian/$package" "$package/DEBIAN"
  libraries=$(find "$package" -type f \( -path '*/bin/*' -o -name '*.so.*' \) -exec dpkg-shlibdeps -O {} +)
  sed -i "s/@version@/${version#leafd }/; s/@architecture@/$(dpkg --print-architecture)/;
    s/@libraries@/${libraries#*=}/" "$package/DEBIAN/control"
done
gzip -9n leafd/usr/share/man/man1/leafd.1
install -D -m 644 -t leafd/etc/leafd "$root/config/leafd.json"
chmod 755 leafd/DEBIAN/{postinst,prerm}

for package in leafd libleafd0 libleafd-dev; do
  dpkg-deb --root-owner-group --build "$package" "$root/build"
done
