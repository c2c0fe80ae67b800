#!/usr/bin/env bash
# Fills a folder with the files of the container image.
#   packaging/containers/collect.sh FOLDER
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
image=$1

install -D --strip -t "$image/usr/bin" "$root"/build/release/bin/{leafd,leaf-load}
install -D -m 644 "$root/LICENSE" "$image/usr/share/doc/leafd/copyright"
install -d -o 10001 -g 10001 "$image/var/lib/leafd"
install -D -m 644 <(echo 'hosts: files dns') "$image/etc/nsswitch.conf"

# The MySQL driver loads these only when a server asks for them, as MySQL 8 does at each login.
plugins=(/usr/lib/*/libmariadb3/plugin/*.so)
mapfile -t libraries < <(ldd "$image"/usr/bin/* "${plugins[@]}" | grep -oP '(=> |\t)\K/\S+' | sort -u)
cp --dereference --parents "${plugins[@]}" "${libraries[@]}" "$image"

# For serials in a named time zone. The folders left out repeat the others.
mkdir "$image/usr/share/zoneinfo"
tar -C /usr/share/zoneinfo --exclude ./posix --exclude ./right --exclude ./localtime -c . |
  tar -C "$image/usr/share/zoneinfo" -x

# The libraries' licences ask that their notices go with them.
for library in "${libraries[@]}"; do
  package=$(dpkg-query --search "*/${library##*/}" | sed -n '1s/:.*//p')
  cp --dereference --parents "/usr/share/doc/$package/copyright" "$image"
done
