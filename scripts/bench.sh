#!/usr/bin/env bash
# Compares leafd's CPU time per request with that of nginx. docs/performance.md has the method.
# BENCH_ROUNDS and BENCH_SECONDS set the number and the length of the runs.
set -euo pipefail
# shellcheck source=scripts/lib/project.sh
source "$(dirname "$0")/lib/project.sh"
# shellcheck source=scripts/lib/servers.sh
source "$root/scripts/lib/servers.sh"
# shellcheck source=scripts/lib/measure.sh
source "$root/scripts/lib/measure.sh"

(($(nproc) >= 2)) || fail "The benchmark needs two cores."
need_packages "${test_packages[@]}" wrk:wrk nginx-light:nginx
build release
work=$(mktemp -d)
trap 'stop_all; rm -rf "$work"' EXIT

start_mariadb "$work/mariadb"
"${mariadb_client[@]}" -e "INSERT INTO leaf_alloc (biz_tag, step) VALUES ('bench', 1000000)"

port=$(free_port 18080)
serve leafd "$port" /api/segment/get/bench "$root/build/release/bin/leafd" "${mariadb_flags[@]}" \
  --listen "127.0.0.1:$port" --threads 1 --state-dir "$work/state"

port=$(free_port 18080)
sed "s/PORT/$port/" "$root/tests/bench/nginx.conf" >"$work/nginx.conf"
serve nginx "$port" /api/segment/get/bench nginx -p "$work" -c nginx.conf -e stderr

leafd_single() { http_cost leafd; }
nginx_single() { http_cost nginx; }
alternate leafd_single nginx_single
report "One ID per request: leafd / nginx" leafd_single nginx_single
