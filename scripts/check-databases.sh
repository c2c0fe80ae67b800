#!/usr/bin/env bash
# Runs the contract suites on the servers of docs/databases.md that CI leaves out. It installs them
# from conda-forge into build/servers, or into the folder SERVERS_DIR, and needs micromamba.
set -euo pipefail
# shellcheck source=scripts/lib/project.sh
source "$(dirname "$0")/lib/project.sh"

command -v micromamba >/dev/null || fail "Install micromamba."
need_packages "${test_packages[@]}"
build release all

# check PACKAGE TESTS VARIABLE PATH [VARIABLE=VALUE]: the first variable gets that path in the package.
check() {
  local prefix=${SERVERS_DIR:-$root/build/servers}/${1/=/-}
  [[ -d $prefix/bin ]] || micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$1"
  echo "== $(cd "$prefix/conda-meta" && echo "${1%=*}"-[0-9]*.json)"
  env "$3=$prefix/$4" "${@:5}" "$root/build/release/bin/leafd_tests" "$2" || status=1
}

status=0
for package in mysql=5.7 mysql-server=8.0 mysql-server=9; do
  check "$package" '[sql][contract]' TEST_MYSQLD bin/mysqld TEST_SQL_SERVER=mysql
done
for package in postgresql=12 postgresql=18; do
  check "$package" '[pg][contract]' TEST_POSTGRESQL_BIN bin TEST_SQL_SERVER=postgresql
done
check valkey-server=9 '[redis]' TEST_REDIS_SERVER bin/valkey-server
exit "$status"
