# shellcheck shell=bash
# shellcheck disable=SC2034 # Its variables are for the scripts that source it.
# A place to measure in: a scratch folder, a MariaDB, and servers on core 0 with their load on core 1.

# shellcheck source=scripts/lib/servers.sh
source "${root:?}/scripts/lib/servers.sh"

bin=$root/build/release/bin
declare -A pids=() ports=()

open_lab() {
  (($(nproc) >= 2)) || fail "This needs two cores."
  build release programs delay-proxy epoll-floor library-bench
  work=$(mktemp -d)
  trap 'stop_all; rm -rf "$work"' EXIT
  start_mariadb "$work/mariadb"
  pids[mariadb]=$!
}

sql() { "${mariadb_client[@]}" --skip-column-names -e "$1"; }

# add_tag NAME STEP
add_tag() { sql "INSERT INTO leaf_alloc (biz_tag, step) VALUES ('$1', $2)"; }

# serve NAME COMMAND...: PORT in the command stands for ${ports[NAME]}, a free one unless it is set.
serve() {
  local name=$1
  shift
  : "${ports[$name]:=$(free_port $((18080 + ${#ports[@]})))}"
  start taskset -c 0 "${@/%PORT/${ports[$name]}}" >"$work/$name.log" 2>&1
  pids[$name]=$!
  wait_until "$work/$name.log" is_listening "${ports[$name]}"
}

# serve_leafd NAME [leafd flags]
serve_leafd() {
  serve "$1" "$bin/leafd" "${mariadb_flags[@]}" --listen 127.0.0.1:PORT --threads 1 \
    --state-dir "$work/$1" "${@:2}"
  start watch_over "$1"
}

# What an open dashboard and a Prometheus ask of a node.
watch_over() {
  local second
  for ((second = 0; ; second++)); do
    sleep 1
    curl -fs "$(url "$1")/api/tags?sort=attention&limit=50" || return 0
    ((second % 5 > 0)) || curl -fs "$(url "$1")/metrics" || return 0
  done >/dev/null
}

url() { echo "http://127.0.0.1:${ports[$1]}${2:+/api/segment/get/$2}"; }

# distant_database MILLISECONDS: sets distant_flags, which make leafd reach MariaDB that slowly.
distant_database() {
  start "$bin/delay-proxy" "$mariadb_port" "$1" >"$work/proxy.log"
  wait_until "$work/proxy.log" test -s "$work/proxy.log"
  distant_flags=(--db "mysql://leaf@127.0.0.1:$(<"$work/proxy.log")/leaf")
}

# load NAME TAG [leaf-load flags]
load() { taskset -c 1 "$bin/leaf-load" "$(url "$1" "$2")" --quiet "${@:3}"; }
