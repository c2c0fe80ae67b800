#!/usr/bin/env bash
# Installs missing packages, builds, and serves.
#   scripts/run.sh [--mysql|--postgresql] [leafd flags]
# With --mysql, IDs come from a private MariaDB, whose data is kept in build/mariadb. With
# --postgresql, they come from a private PostgreSQL in build/postgresql, or for root, whose folders
# that server may not use, in /var/lib/postgresql/leafd.
set -euo pipefail
# shellcheck source=scripts/lib/project.sh
source "$(dirname "$0")/lib/project.sh"

server=
flags=()
for argument in "$@"; do
  case $argument in
    --mysql) server=mariadb ;;
    --postgresql) server=postgresql ;;
    *) flags+=("$argument") ;;
  esac
done

"$root/scripts/build.sh"
[[ -n $server ]] || exec "$root/build/release/bin/leafd" "${flags[@]}"

# shellcheck source=scripts/lib/servers.sh
source "$root/scripts/lib/servers.sh"
dir=$root/build/$server
if [[ $server == mariadb ]]; then
  need_packages "${mariadb_packages[@]}"
else
  need_packages postgresql
  ((EUID != 0)) || dir=/var/lib/postgresql/leafd
fi
mkdir -p "$dir"
exec {lock}>"$dir/lock"
flock -n "$lock" || fail "Another scripts/run.sh is using $dir."

add_tag="INTO leaf_alloc (biz_tag, step, description) VALUES ('leaf-segment-test', 1000, 'A tag to try')"
if [[ $server == mariadb ]]; then
  start_mariadb "$dir"
  client=("${mariadb_client[@]}")
  flags=("${mariadb_flags[@]}" --state-dir "$dir/state" "${flags[@]}")
  seed=(-e "INSERT IGNORE $add_tag; REPLACE INTO sequence_id (service_name) VALUES ('leaf-segment-test')")
else
  start_postgresql "$dir"
  client=("${postgresql_client[@]}")
  flags=("${postgresql_flags[@]}" --state-dir "$dir/state" "${flags[@]}")
  seed=(--quiet -c "INSERT $add_tag ON CONFLICT DO NOTHING")
fi
[[ -e $dir/seeded ]] || "${client[@]}" "${seed[@]}"
touch "$dir/seeded"
echo "The database is running. To reach it: $(printf '%q ' "${client[@]}")" >&2

start "$root/build/release/bin/leafd" "${flags[@]}"
leafd=$!
trap 'stop "$leafd"; exit 0' INT TERM
wait "$leafd"
