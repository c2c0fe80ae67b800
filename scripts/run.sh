#!/usr/bin/env bash
# Installs missing packages, builds, and serves.
#   scripts/run.sh [--mysql] [leafd flags]
# With --mysql, IDs come from a private MariaDB, whose data is kept in build/mariadb.
set -euo pipefail
# shellcheck source=scripts/lib/project.sh
source "$(dirname "$0")/lib/project.sh"

with_mysql=false
flags=()
for argument in "$@"; do
  if [[ $argument == --mysql ]]; then with_mysql=true; else flags+=("$argument"); fi
done

"$root/scripts/build.sh"
$with_mysql || exec "$root/build/release/bin/leafd" "${flags[@]}"

# shellcheck source=scripts/lib/servers.sh
source "$root/scripts/lib/servers.sh"
need_packages "${mariadb_packages[@]}"
dir=$root/build/mariadb
mkdir -p "$dir"
exec {lock}>"$dir/lock"
flock -n "$lock" || fail "Another scripts/run.sh --mysql is using $dir."

start_mariadb "$dir"
if [[ ! -e $dir/seeded ]]; then
  "${mariadb_client[@]}" -e "INSERT IGNORE INTO leaf_alloc (biz_tag, step, description)
    VALUES ('leaf-segment-test', 1000, 'A tag to try');
    REPLACE INTO sequence_id (service_name) VALUES ('leaf-segment-test')"
  touch "$dir/seeded"
fi
echo "MariaDB is running. To reach it: $(printf '%q ' "${mariadb_client[@]}")" >&2

start "$root/build/release/bin/leafd" "${mariadb_flags[@]}" --state-dir "$dir/state" "${flags[@]}"
leafd=$!
trap 'stop "$leafd"; exit 0' INT TERM
wait "$leafd"
