#!/usr/bin/env bash
# Builds build/leafd_VERSION_ARCHITECTURE.deb, for the release of Debian or Ubuntu that this is.
set -euo pipefail
# shellcheck source=scripts/lib/project.sh
source "$(dirname "$0")/lib/project.sh"

need_packages "${build_packages[@]}" dpkg-dev:dpkg-shlibdeps
build release

umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
DESTDIR=$work/files cmake --install "$root/build/release" --prefix /usr --strip >/dev/null
gzip -9n files/usr/share/man/man1/leafd.1
install -D -m 644 "$root/LICENSE" files/usr/share/doc/leafd/copyright
install -D -m 644 -t files/etc/leafd "$root/config/leafd.json"
install -D -m 644 -t files/DEBIAN "$root"/packaging/debian/{control,conffiles}
install -m 755 -t files/DEBIAN "$root"/packaging/debian/{postinst,prerm}

install -D /dev/null debian/control # dpkg-shlibdeps does not run without one.
libraries=$(dpkg-shlibdeps -O files/usr/bin/*)
version=$(files/usr/bin/leafd --version)
sed -i "s/@version@/${version#leafd }/; s/@architecture@/$(dpkg --print-architecture)/;
  s/@libraries@/${libraries#*=}/" files/DEBIAN/control
dpkg-deb --root-owner-group --build files "$root/build"
