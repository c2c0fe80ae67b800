#!/usr/bin/env bash
# The benchmarks of docs/performance.md, which has the method. It installs Debian's nginx and Redis,
# whose packages also start them as system services.
#   [BENCH_ROUNDS=7] [BENCH_SECONDS=2] scripts/bench.sh [PART...]
# shellcheck disable=SC2317 # Functions are called by name.
set -euo pipefail
# shellcheck source=scripts/lib/project.sh
source "$(dirname "$0")/lib/project.sh"
# shellcheck source=scripts/lib/lab.sh
source "$root/scripts/lib/lab.sh"
# shellcheck source=scripts/lib/ratios.sh
source "$root/scripts/lib/ratios.sh"
# shellcheck source=scripts/lib/bench_database.sh
source "$root/scripts/lib/bench_database.sh"

seconds=${BENCH_SECONDS:-2}

# run_wrk IDS_PER_REQUEST [wrk arguments]: prints the number of IDs drawn.
run_wrk() {
  taskset -c 1 wrk -t1 -c64 -d"$seconds" "${@:2}" | awk -v each="$1" '
    / requests in / { printf "%.0f\n", $1 * each }
    /Non-2xx|Socket errors/ { print "wrk saw failures:" $0 > "/dev/stderr"; exit 1 }'
}

# cost SERVER TAG [wrk flags]
cost() { cpu_per_unit "${pids[$1]}" run_wrk 1 "$(url "$1" "$2")" "${@:3}"; }
scripted=(-s "$root/tests/bench/requests.lua" --)

# For runs whose failed requests are counted and printed. A duplicate still ends the script.
any_errors=(--max-errors 1000000000)

# figure KEY FILE: a top-level figure of leaf-load's JSON.
figure() { sed -n "s/^ \"$1\": \([^,]*\),*/\1/p" "$2"; }

# memory FIELD SERVER: in MB.
memory() { awk "/^$1:/ { printf \"%.0f\", \$2 * 1024 / 1e6 }" "/proc/${pids[$2]}/status"; }

# add_tags PREFIX COUNT
add_tags() { sql "INSERT INTO leaf_alloc (biz_tag, step) SELECT CONCAT('$1', seq), 1000000 FROM seq_1_to_$2"; }

# use_tags SERVER PREFIX COUNT: draws once from each.
use_tags() { curl -fs --parallel "$(url "$1" "$2")[1-$3]" >/dev/null 2>&1; }

bench_cpu() {
  add_tag bench 1000
  sql "INSERT INTO sequence_id (service_name) VALUES ('bench')"
  serve_leafd leafd
  serve floor "$bin/epoll-floor" PORT
  serve redis redis-server --bind 127.0.0.1 --port PORT --save '' --dir "$work"
  ports[nginx]=$(free_port 18070)
  sed "s/PORT/${ports[nginx]}/" "$root/tests/bench/nginx.conf" >"$work/nginx.conf"
  serve nginx nginx -p "$work" -c nginx.conf -e stderr

  leafd_single() { cost leafd bench; }
  nginx_single() { cost nginx bench; }
  floor_single() { cost floor bench; }
  leafd_piped() { cost leafd bench "${scripted[@]}" 16; }
  nginx_piped() { cost nginx bench "${scripted[@]}" 16; }
  leafd_batch() { cpu_per_unit "${pids[leafd]}" run_wrk 1000 "$(url leafd 'bench?count=1000')"; }
  incr() { taskset -c 1 redis-benchmark -p "${ports[redis]}" -c 64 -n 150000 -t incr >/dev/null && echo 150000; }
  redis_incr() { cpu_per_unit "${pids[redis]}" incr; }
  replace() {
    printf "REPLACE INTO sequence_id (service_name) VALUES ('bench');%.0s\n" {1..3000} |
      "${mariadb_client[@]}" && echo 3000
  }
  replace_into() { cpu_per_unit "${pids[mariadb]}" replace; }
  alternate nginx_single leafd_single floor_single leafd_batch redis_incr replace_into leafd_piped nginx_piped

  echo "Server CPU per ID, in ns"
  report "One ID per request: leafd / nginx" leafd_single nginx_single
  report "One ID per request: leafd / epoll floor" leafd_single floor_single
  report "One ID per request: leafd / Redis INCR" leafd_single redis_incr
  report "One ID per request: REPLACE INTO / leafd" replace_into leafd_single
  report "Pipelined 16 deep: leafd / nginx" leafd_piped nginx_piped
  report "One ID per request / count=1000" leafd_single leafd_batch

  # The C library's own counter, which reports at exit.
  serve counted env LD_PRELOAD=libmemusage.so "$bin/leafd" "${mariadb_flags[@]}" \
    --listen 127.0.0.1:PORT --threads 1 --state-dir "$work/counted"
  local requests
  requests=$(run_wrk 1 -d10 "$(url counted bench)")
  stop "${pids[counted]}"
  echo "Heap allocations in a node's whole life, with $requests requests:" \
    "$(sed 's/\x1b[^m]*m//g' "$work/counted.log" | awk '/ malloc\|/ { print $2 }')"
}

bench_https() {
  add_tag bench 1000
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=bench -addext subjectAltName=IP:127.0.0.1 \
    -keyout "$work/key" -out "$work/pem" 2>/dev/null
  serve leafd "$bin/leafd" "${mariadb_flags[@]}" --listen 127.0.0.1:PORT --threads 1 --state-dir "$work/leafd" \
    --set tls.certificate="$work/pem" --set tls.key="$work/key"
  ports[nginx]=$(free_port 18070)
  sed "s/PORT;/${ports[nginx]} ssl; ssl_certificate pem; ssl_certificate_key key; ssl_protocols TLSv1.3;/" \
    "$root/tests/bench/nginx.conf" >"$work/nginx.conf"
  serve nginx nginx -p "$work" -c nginx.conf -e stderr

  secure_cost() { cpu_per_unit "${pids[$1]}" run_wrk 1 "$(url "$1" bench | sed s/^http/https/)"; }
  leafd_https() { secure_cost leafd; }
  nginx_https() { secure_cost nginx; }
  alternate leafd_https nginx_https
  report "CPU per HTTPS request in ns: leafd / nginx" leafd_https nginx_https

  local before
  before=$(memory VmRSS leafd)
  "$bin/leaf-load" "https://127.0.0.1:${ports[leafd]}" --ca-file "$work/pem" --tag bench --quiet \
    --connections 1000 --rate 1000 --duration 1 >/dev/null
  echo "Peak memory with 1,000 TLS connections: $(($(memory VmHWM leafd) - before)) MB more"
}

bench_scale() {
  add_tags scale 10000
  serve_leafd scaled
  serve floor "$bin/epoll-floor" PORT
  use_tags scaled scale 10000
  few_tags() { cost scaled scale "${scripted[@]}" 1 1000; }
  many_tags() { cost scaled scale "${scripted[@]}" 1 10000; }
  few_connections() { cost scaled scale1; }
  many_connections() { cost scaled scale1 -c640; }
  floor_few() { cost floor scale1; }
  floor_many() { cost floor scale1 -c640; }
  alternate few_tags many_tags few_connections many_connections floor_few floor_many

  echo "Server CPU per request, in ns"
  report "10,000 tags / 1,000 tags" many_tags few_tags
  report "640 connections / 64 connections" many_connections few_connections
  report "The same for the epoll floor" floor_many floor_few
}

bench_crowded() {
  # Each node lists only its own table, and has used every tag in it.
  local tags
  for tags in 100 100000; do
    sql "CREATE TABLE tags$tags LIKE leaf_alloc;
      INSERT INTO tags$tags (biz_tag, step) SELECT CONCAT('tag', seq), 100000000 FROM seq_1_to_$tags"
    serve_leafd "with$tags" --set segment.table="tags$tags"
    use_tags "with$tags" tag "$tags"
  done

  # A real database has a machine of its own, so its work on the listing should not delay requests.
  chrt --idle --all-tasks --pid 0 "${pids[mariadb]}"

  # in_turn SERVER COMMAND...: the other node is frozen meanwhile, because they share a core.
  in_turn() {
    local other=with100
    [[ $1 != "$other" ]] || other=with100000
    kill -STOP "${pids[$other]}"
    "${@:2}" "$1"
    kill -CONT "${pids[$other]}"
  }
  # A round lasts as long as a refresh and a scrape, so that it includes one of each.
  hot_p99() { load "$1" tag1 --rate 5000 --duration 5 --json "$work/json" >/dev/null && figure p99_ms "$work/json"; }
  ready_median() {
    taskset -c 1 wrk -t1 -c1 -d"$seconds" --latency "$(url "$1")/readyz" |
      awk '$1 == "50%" { print $2 * ($2 ~ /us$/ ? 1 : $2 ~ /ms$/ ? 1000 : 1000000) }'
  }
  p99_few() { in_turn with100 hot_p99; }
  p99_many() { in_turn with100000 hot_p99; }
  ready_few() { in_turn with100 ready_median; }
  ready_many() { in_turn with100000 ready_median; }
  alternate p99_few p99_many ready_few ready_many
  report "A hot tag's p99 in ms: 100,000 tags / 100 tags" p99_many p99_few
  report "/readyz in microseconds: 100,000 tags / 100 tags" ready_many ready_few

  stop "${pids[mariadb]}"
  ready_few_alone() { ready_few; }
  ready_many_alone() { ready_many; }
  alternate ready_few_alone ready_many_alone
  report "The same with the database down" ready_many_alone ready_few_alone
}

bench_memory() {
  add_tag memory 1000
  serve_leafd small
  run_wrk 1 "$(url small memory)" >/dev/null
  echo "Peak memory under load on one tag: $(memory VmHWM small) MB"

  local before
  before=$(memory VmRSS small)
  # Each connection asks once, and then stays idle.
  load small memory --connections 10000 --rate 2500 --duration 4 >/dev/null
  echo "Peak memory with 10,000 connections: $(($(memory VmHWM small) - before)) MB more"

  add_tags memory 100000
  serve_leafd large
  use_tags large memory 100000
  echo "Peak memory with 100,000 active tags: $(memory VmHWM large) MB"
}

bench_spikes() {
  distant_database 50
  serve_leafd distant "${distant_flags[@]}" --set log.level=debug
  local burst
  for burst in 1000:64 10:500; do
    add_tag "burst$burst" "${burst%:*}"
    load distant "burst$burst" --connections "${burst#*:}" --duration 5 "${any_errors[@]}" --json "$work/json" >/dev/null
    echo "Cold burst, step ${burst%:*}, ${burst#*:} callers: $(figure errors "$work/json") of" \
      "$(figure requests "$work/json") requests failed"
  done

  # spike STEP: prints the median p99 of the time slices from one second into the spike. It notes
  # failures, and how long into the spike the last wait ended.
  spike() {
    local tag=spike$RANDOM$RANDOM began last_wait
    add_tag "$tag" "$1"
    began=$(date +%s%3N)
    load distant "$tag" --profile spike --rate 500 --peak 50000 --spike-at 2 --spike-for 4 \
      --duration 6 "${any_errors[@]}" --json "$work/json" >/dev/null
    last_wait=$(grep "\"$tag\".*; [1-9][0-9]* requests waited" "$work/distant.log" | tail -1)
    echo "$(figure errors "$work/json") $(($(date -d "${last_wait%% *}" +%s%3N) - began - 2000))" >>"$work/spikes$1"
    awk '/"at_seconds"/ { at = $2 + 0 } /"p99_ms"/ && at > 3 { print $2 + 0 }' "$work/json" | median
  }
  refilling() { spike 1000; }
  never_refilling() { spike 100000000; }
  alternate refilling never_refilling
  awk '{ failed += $1; if ($2 > last) last = $2 } END {
    printf "Spikes from 500 to 50,000 a second: %d failed; no wait later than %d ms into one\n", failed, last
  }' "$work/spikes1000"
  report "p99 in ms after that second: step 1000 / no refill" refilling never_refilling

  add_tag outage 50000
  curl -fs "$(url distant 'outage?count=10000')" >/dev/null
  wait_until "$work/distant.log" grep '"outage" reserved 50001' "$work/distant.log"
  local buffered served
  buffered=$(($(sql "SELECT max_id FROM leaf_alloc WHERE biz_tag = 'outage'") - 10001))
  stop "${pids[mariadb]}"
  served=$(curl -fs --fail-early "$(url distant 'outage?count=1000&n=[1-2000]')" | wc -l) || true
  echo "Database stopped: $served of $buffered buffered IDs served"

  chmod 711 "$work"
  start_postgresql "$work/postgresql"
  start "$bin/delay-proxy" "$postgresql_port" 50 >"$work/second-proxy.log"
  wait_until "$work/second-proxy.log" test -s "$work/second-proxy.log"
  serve_leafd on_postgresql "${postgresql_flags[@]}" --db "postgresql://leaf@127.0.0.1:$(<"$work/second-proxy.log")/leaf"
  "${postgresql_client[@]}" --quiet -c "INSERT INTO leaf_alloc (biz_tag, step) VALUES ('burst', 10)"
  load on_postgresql burst --connections 500 --duration 5 "${any_errors[@]}" --json "$work/json" >/dev/null
  echo "Cold burst on PostgreSQL, step 10, 500 callers: $(figure errors "$work/json") of" \
    "$(figure requests "$work/json") requests failed"
}

bench_strict() {
  add_tag strict 1
  local node nodes=() before reservations ids
  # Each reservation updates two rows: the counter and its stamp.
  reservations() { echo $(($(sql "SHOW GLOBAL STATUS LIKE 'Handler_update'" | cut -f2) / 2)); }
  for node in 1 2 3; do
    serve_leafd "strict$node" --set segment.strict_order=true
    nodes+=(--url "$(url "strict$node" strict)")
    ((node != 2)) || continue
    before=$(reservations)
    taskset -c 1 "$bin/leaf-load" "${nodes[@]}" --duration 5 --quiet --json "$work/json" >/dev/null
    reservations=$(($(reservations) - before))
    ids=$(figure ids "$work/json")
    echo "Strict order, 64 callers on $node node(s): $((ids / reservations)) IDs per reservation," \
      "$((reservations / 5)) reservations and $((ids / 5)) IDs a second"
  done
}

bench_clocked() {
  add_tag clocked 1000
  serve_leafd clocked
  local api
  api=$(url clocked)/api
  segment() { cost clocked clocked; }
  snowflake() { cpu_per_unit "${pids[clocked]}" run_wrk 1 "$api/snowflake/get/any"; }
  alternate segment snowflake
  report "CPU per request in ns: snowflake / segment" snowflake segment

  # per_ms SECONDS SCHEME
  per_ms() { echo $(($(seconds=$1 run_wrk 4096 -c8 "$api/$2/get/any?count=4096") / $1 / 1000)); }
  per_ms 3 snowflake >/dev/null # Uses up what may be borrowed.
  echo "Snowflake batches: $(per_ms 10 snowflake) IDs per millisecond, of 4096"
  echo "uid burst: $(per_ms 5 uid) thousand IDs a second"
}

bench_redis() {
  serve redis redis-server --bind 127.0.0.1 --port PORT --save '' --dir "$work" \
    --appendonly yes --appendfsync always
  add_tag bench 1000
  serve_leafd on_mysql
  serve_leafd on_redis --set "redis=redis://127.0.0.1:${ports[redis]}" --set segment.source=redis \
    --set segment.auto_create=true --set 'serial.formats=[{"name": "wide", "width": 9}]'
  from_mysql() { cost on_mysql bench; }
  from_redis() { cost on_redis bench; }
  alternate from_mysql from_redis
  report "CPU per request in ns: Redis / MySQL as the source" from_redis from_mysql

  # by_wrk [wrk arguments] and directly SCRIPT [EVALSHA's arguments] print calls per second.
  by_wrk() { echo $(($(run_wrk 1 "$@") / seconds)); }
  directly() {
    local lua=$root/src/stores/redis/lua digest
    digest=$(redis-cli -p "${ports[redis]}" SCRIPT LOAD \
      "return (function(...) $(<"$lua/history.lua") end)(function(...) $(<"$lua/$1.lua") end)")
    taskset -c 1 redis-benchmark -p "${ports[redis]}" -c 64 -n 30000 -r 100000000 --csv \
      EVALSHA "$digest" "${@:2}" | tail -1 | cut -d'"' -f4
  }
  local history=(run 1 0 0 0 "${EPOCHREALTIME/[.,]/}")
  serials() { by_wrk "$(url on_redis)/api/serial/get/wide"; }
  serial_script() { directly serial 2 history serial "${history[@]}" 1 0 0 1 1 999999999 3 0; }
  locks() { by_wrk -s "$root/tests/bench/locks.lua" "$(url on_redis)"; }
  lock_script() { directly lock 3 history lock__rand_int__ next "${history[@]}" acquire ab o 100 ''; }
  alternate serials serial_script locks lock_script
  report "Serials a second: leafd / the script alone" serials serial_script
  report "Locks a second: leafd / the script alone" locks lock_script
}

bench_clients() {
  "$root/tests/clients/build.sh" "$root/build/release/clients"
  local drivers=$root/build/release/clients language way
  (cd "$root/clients/node" && npm ci --silent && npm run --silent build)
  add_tag drawn 1000
  distant_database 5
  serve_leafd distant "${distant_flags[@]}"
  local target=("$(url distant)" drawn)
  # Each program measures all its ways to draw in one run, and prints a line for each.
  cpp() { "$bin/library-bench" "${distant_flags[1]/@/:$(<"$work/mariadb/password")@}" "$work/library" drawn; }
  java() { command java -cp "$drivers/java" Bench "${target[@]}"; }
  go() { "$drivers/go/bench" "${target[@]}"; }
  python() { PYTHONPATH=$root/clients/python/src /usr/bin/python3 -B "$root/tests/clients/python/bench.py" "${target[@]}"; }
  node() { command node "$root/tests/clients/node/bench.mjs" "${target[@]}"; }
  alternate cpp java go python node

  echo "Nanoseconds per ID"
  for language in cpp java go python node; do
    awk -v runs="$work/$language" '{ print $2 > runs "_" $1 ".runs" }' "$work/$language.runs"
    report "$language: buffered / a bare counter" "${language}_buffered" "${language}_bare"
    [[ $language == cpp ]] ||
      report "$language: one request per ID / buffered" "${language}_one_request_each" "${language}_buffered"
  done
  report "cpp: a cursor / a bare counter" cpp_cursor cpp_bare
  report "cpp: one cursor / two cursors on two threads" cpp_cursor cpp_two_cursors
  for way in java go; do
    echo "$way: $(median <"$work/${way}_bytes_allocated.runs") bytes allocated per ID"
  done
}

bench_cosid() {
  need_packages maven:mvn
  mvn --quiet --batch-mode -f "$root/tests/bench/jmh" compile >&2
  add_tag jmh 1000
  # The node has its default threads and, like the database and the JVM, may use any core.
  ports[leafd]=$(free_port 18080)
  start "$bin/leafd" "${mariadb_flags[@]}" --listen "127.0.0.1:${ports[leafd]}" --state-dir "$work/leafd" \
    >"$work/leafd.log" 2>&1
  wait_until "$work/leafd.log" curl -fs "$(url leafd)/readyz"

  # jmh SIDE THREADS MODE UNIT ROW: runs a JVM of its own, and prints the score in that row of the results.
  jmh() {
    BENCH_NODE=$(url leafd) BENCH_JDBC_URL="jdbc:mariadb://127.0.0.1:$mariadb_port/leaf?user=leaf" \
    BENCH_PASSWORD_FILE=$work/mariadb/password \
      java -cp "$root/build/jmh/classes:$root/build/jmh/dependency/*" org.openjdk.jmh.Main "Draw.$1" -t "$2" \
      -bm "$3" -tu "$4" -f 1 -wi 2 -w 1 -i 1 -r "$seconds" -foe true -rf csv -rff "$work/jmh.csv" \
      >"$work/jmh.log" 2>&1 || fail "$(tail -30 "$work/jmh.log")"
    grep -F "$5\"," "$work/jmh.csv" | cut -d, -f5
  }
  leafd_rate() { jmh leafd "$threads" thrpt us leafd; }
  cosid_rate() { jmh cosid "$threads" thrpt us cosid; }
  leafd_tail() { jmh leafd "$threads" sample ns p0.9999; }
  cosid_tail() { jmh cosid "$threads" sample ns p0.9999; }
  local threads
  for threads in 1 2; do
    BENCH_ROUNDS=${BENCH_ROUNDS:-3} alternate leafd_rate cosid_rate leafd_tail cosid_tail
    echo "The Java client / CosId's SegmentChainId, on $threads thread(s)"
    report "Million IDs a second" leafd_rate cosid_rate
    report "p99.99 in ns" leafd_tail cosid_tail
  done
}

parts=(cpu https scale crowded memory spikes strict clocked redis numbers series pages recover clients cosid)
(($# > 0)) || set -- "${parts[@]}"
for part in "$@"; do
  declare -F "bench_$part" >/dev/null || fail "The parts are: ${parts[*]}"
done
need_packages "${test_packages[@]}" wrk:wrk nginx-light:nginx redis-server:redis-server
if (($# > 1)); then
  # Each with servers of its own, so that none measures another's leftovers.
  for part in "$@"; do "$0" "$part"; done
else
  open_lab
  "bench_$1"
fi
