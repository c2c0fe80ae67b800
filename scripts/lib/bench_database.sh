# shellcheck shell=bash
# shellcheck disable=SC2154,SC2317 # scripts/bench.sh has the variables, and calls functions by name.
# The benchmarks in which the database does most of the work.

bench_numbers() {
  add_tag plain 1000
  add_tag coupon 1000
  openssl rand -hex 32 >"$work/key"
  local invoices='serial.formats=[{"name": "invoice", "store": "db", "keyed": true, "period": "year", "width": 9}]'
  serve_leafd numbers --set "$invoices" \
    --set 'code.formats=[{"name": "coupon", "tag": "coupon", "length": 10, "check": true, "key_file": "'"$work"'/key"}]'
  segment() { cost numbers plain; }
  code() { cpu_per_unit "${pids[numbers]}" run_wrk 1 "$(url numbers)/api/code/get/coupon"; }
  alternate segment code
  report "CPU per request in ns: code / segment" code segment

  # The rivals make one transaction per number, which advances a counter and records the key. One
  # sends each statement from the client. The other is a stored procedure, and so holds the
  # counter's lock for as short a time as is possible.
  sql "CREATE TABLE counter (id INT PRIMARY KEY, n BIGINT); INSERT INTO counter VALUES (1, 0);
    CREATE TABLE invoice (n BIGINT PRIMARY KEY, order_key VARBINARY(1020) UNIQUE, issued TIMESTAMP);
    DELIMITER //
    CREATE PROCEDURE next_invoice() BEGIN
      START TRANSACTION;
      UPDATE counter SET n = LAST_INSERT_ID(n + 1) WHERE id = 1;
      INSERT INTO invoice VALUES (LAST_INSERT_ID(), CONCAT('order-', LAST_INSERT_ID()), NOW());
      COMMIT;
    END //"
  # slap PORT CALLS STATEMENTS: prints the calls a second.
  slap() {
    local began=$EPOCHREALTIME separators=${3//[^;]/}
    mariadb-slap --defaults-file="$work/mariadb/client.cnf" --port="$1" --create-schema=leaf --silent \
      --concurrency=64 --number-of-queries=$(($2 * (${#separators} + 1))) --delimiter=';' --query="$3"
    awk "BEGIN { print $2 / ($EPOCHREALTIME - $began) }"
  }
  local statements="BEGIN; SELECT n FROM invoice WHERE order_key = 'new';
    UPDATE counter SET n = LAST_INSERT_ID(n + 1) WHERE id = 1;
    INSERT INTO invoice VALUES (LAST_INSERT_ID(), CONCAT('order-', LAST_INSERT_ID()), NOW()); COMMIT"
  distant_database 1
  serve_leafd distant "${distant_flags[@]}" --set "$invoices"
  # keyed SERVER [wrk flags]
  keyed() { echo $(($(run_wrk 1 -s "$root/tests/bench/keys.lua" "$(url "$1")" "${@:2}") / seconds)); }
  together() { keyed numbers; }
  alone() { keyed numbers -c1; }
  by_client() { slap "$mariadb_port" 3200 "$statements"; }
  by_procedure() { slap "$mariadb_port" 6400 'CALL next_invoice()'; }
  distant_together() { keyed distant; }
  distant_client() { slap "$(<"$work/proxy.log")" 640 "$statements"; }
  alternate together alone by_client by_procedure distant_together distant_client
  echo "Keyed serials a second, for 64 callers of leafd"
  report "/ one caller of leafd, who shares no commit" together alone
  report "/ a transaction each, sent by the client" together by_client
  report "/ a transaction each, in a stored procedure" together by_procedure
  report "/ the client's transactions, both 1 ms away" distant_together distant_client
}

bench_series() {
  serve_leafd series --set 'serial.formats=[{"name": "bill", "keyed": true, "template": "{series}/{yyyy}/{n:5}"}]'
  # over SERIES: prints the serials a second.
  over() { echo $(($(SERIES=$1 run_wrk 1 -s "$root/tests/bench/keys.lua" "$(url series)") / seconds)); }
  one_series() { over 1; }
  many_series() { over 1000; }
  alternate many_series one_series
  report "Keyed serials a second, for 64 callers: on 1,000 series / on one" many_series one_series

  serve_leafd ledgers --set 'serial.formats=[{"name": "small", "keyed": true, "template": "S:{series}:{n:5}"},
    {"name": "large", "keyed": true, "template": "L:{series}:{n:5}"}]'
  # fill NAME KEYS: ten series of equal length.
  fill() {
    sql "INSERT INTO leaf_serial_key SELECT CONCAT(CHAR(31), '$1', CHAR(31), 'S', seq % 10),
      1000000000000000000 + (seq DIV 10 + 1) * 100000, CONCAT('order-', seq), 0 FROM seq_0_to_$(($2 - 1));
      UPDATE leaf_serial SET last_serial = $2 WHERE name = '$1'"
  }
  fill small 100000
  fill large 1000000
  # list_ms NAME QUERY KEY
  list_ms() {
    curl -fs -o "$work/page" -w '%{time_total}\n' "$(url ledgers)/api/serial/list/$1?series=S9&$2" | awk '{ print $1 * 1000 }'
    grep -q "\"order-$3\"" "$work/page"
  }
  small_key() { list_ms small key=order-99999 99999; }
  large_key() { list_ms large key=order-999999 999999; }
  small_page() { list_ms small offset=9900 99999; }
  large_page() { list_ms large offset=99900 999999; }
  echo "The last page of a series, before the node has indexed it: $(small_page) and $(large_page) ms"
  sleep 2
  alternate small_key large_key small_page large_page
  echo "Milliseconds with a million keys / with 100,000"
  report "Looking a key up" large_key small_key
  report "The last page of a series" large_page small_page
}

bench_pages() {
  serve_leafd lists --set 'serial.formats=[{"name": "short", "prefix": "S", "keyed": true, "period": "never", "width": 9},
    {"name": "long", "prefix": "L", "keyed": true, "period": "never", "width": 9}]'
  sql "INSERT INTO leaf_serial_key SELECT 'short', seq, CONCAT('order-', seq), 0 FROM seq_1_to_100000;
    INSERT INTO leaf_serial_key SELECT 'long', seq, CONCAT('order-', seq), 0 FROM seq_1_to_1000000"
  # page_ms NAME OFFSET
  page_ms() {
    curl -fs -o "$work/page" -w '%{time_total}\n' "$(url lists)/api/serial/list/$1?offset=$2" | awk '{ print $1 * 1000 }'
    grep -q "\"order-$(($2 + 100))\"" "$work/page"
  }
  short_last() { page_ms short 99900; }
  long_first() { page_ms long 0; }
  long_last() { page_ms long 999900; }
  echo "The last page, before the node has indexed the million keys: $(long_last) ms"
  sleep 6 # A refresh passes.
  alternate short_last long_first long_last
  echo "Milliseconds for a page of 100"
  report "The last page: of a million keys / of 100,000" long_last short_last
  report "A million keys: the last page / the first" long_last long_first
}

bench_recover() {
  add_tags tag 100000
  # seconds_of COMMAND...
  seconds_of() {
    local began=$EPOCHREALTIME
    "$@" >/dev/null 2>"$work/errors" || fail "$(<"$work/errors")"
    awk "BEGIN { print $EPOCHREALTIME - $began }"
  }
  recover_with() { seconds_of "$1" recover --skip 1000 --apply "${mariadb_flags[@]}" --state-dir "$work/recover"; }
  lift_all() { recover_with "$bin/leafd"; }
  # A node's start lists the tags, and its preload reserves a range for each.
  reserve_all() {
    (
      trap stop_all EXIT
      rm -rf "$work/preloading"
      serve_leafd preloading --set 'segment.preload=*' --set segment.prefetch=false
      until curl -fs "$(url preloading)/readyz"; do sleep 0.05; done
    )
  }
  reserve_each() { seconds_of reserve_all; }
  BENCH_ROUNDS=${BENCH_ROUNDS:-3} alternate lift_all reserve_each
  report "Seconds for 100,000 tags: recover / a range each" lift_all reserve_each
}

# Compares this build with another, whose leafd is BENCH_BASELINE. It runs only when it is named.
bench_baseline() {
  [[ -x ${BENCH_BASELINE:-} ]] || fail "Set BENCH_BASELINE to the leafd of another build."
  chmod 711 "$work"
  start_postgresql "$work/postgresql"
  local tags="INSERT INTO leaf_alloc (biz_tag, step) VALUES ('ours', 1), ('theirs', 1), ('both', 100000000);
    INSERT INTO leaf_tag_option (biz_tag, strict_order) VALUES ('ours', TRUE), ('theirs', TRUE)"
  sql "$tags"
  "${postgresql_client[@]}" --quiet -c "$tags"
  distant_database 1
  distant_flags+=("${mariadb_flags[@]:2}")

  local place flags
  for place in ${BENCH_PLACES:-mariadb distant postgresql}; do
    flags="${place}_flags[@]"
    "$BENCH_BASELINE" init-db "${!flags}" --state-dir "$work/theirs_$place" >/dev/null
    serve_leafd "ours_$place" "${!flags}"
    bin=$(dirname "$BENCH_BASELINE") serve_leafd "theirs_$place" "${!flags}"
    # With strict order and one caller, each request is one refill.
    refill_us() { echo $((seconds * 1000000 / $(run_wrk 1 -c1 "$(url "$1_$place" "$1")"))); }
    our_refill() { refill_us ours; }
    their_refill() { refill_us theirs; }
    alternate our_refill their_refill
    report "Microseconds per refill, $place: this / baseline" our_refill their_refill
    strict_rate() { echo $(($(run_wrk 1 "$(url "$1_$place" "$1")") / seconds)); }
    our_rate() { strict_rate ours; }
    their_rate() { strict_rate theirs; }
    alternate our_rate their_rate
    report "Strict IDs a second, $place: this / baseline" our_rate their_rate
  done
  our_request() { cost ours_mariadb both; }
  their_request() { cost theirs_mariadb both; }
  alternate our_request their_request
  report "CPU per request in ns: this / baseline" our_request their_request
}
