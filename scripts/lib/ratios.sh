# shellcheck shell=bash
# Measures servers' CPU time per request: the server on core 0, its load on core 1.

rounds=${BENCH_ROUNDS:-7}
seconds=${BENCH_SECONDS:-3}
declare -A pids urls

# serve NAME PORT PATH COMMAND...
serve() {
  local name=$1 port=$2 path=$3
  shift 3
  start taskset -c 0 "$@" >"${work:?}/$name.log" 2>&1
  pids[$name]=$!
  urls[$name]=http://127.0.0.1:$port$path
  wait_until "$work/$name.log" is_listening "$port"
}

# User and system time, of all threads.
cpu_ns() {
  awk -v ticks="$(getconf CLK_TCK)" '{ printf "%.0f", ($14 + $15) * 1e9 / ticks }' "/proc/$1/stat"
}

# cost NAME COMMAND...: the server's nanoseconds per request. The command prints how many it made.
cost() {
  local pid=${pids[$1]} before requests
  shift
  before=$(cpu_ns "$pid")
  requests=$("$@") || exit
  echo $((($(cpu_ns "$pid") - before) / requests))
}

run_wrk() {
  taskset -c 1 wrk -t1 -c64 -d"$seconds" "$@" | awk '
    / requests in / { print $1 }
    /Non-2xx|Socket errors/ { print "wrk saw failures:" $0 > "/dev/stderr"; exit 1 }'
}

# http_cost NAME [wrk flags]
http_cost() { cost "$1" run_wrk "${urls[$1]}" "${@:2}"; }

median() { sort -g | awk '{ values[NR] = $1 } END { print values[int((NR + 1) / 2)] }'; }

# alternate FUNCTION...: runs them in turn, round after round, so that the machine's noise falls on
# all alike. Each prints one figure.
alternate() {
  local round name
  for name in "$@"; do : >"$work/$name.runs"; done
  for ((round = 0; round < rounds; round++)); do
    for name in "$@"; do "$name" >>"$work/$name.runs"; done
  done
}

# report LABEL FUNCTION OTHER: the median of each, and the median and range of their ratio per round.
report() {
  paste "$work/$2.runs" "$work/$3.runs" | awk '{ print $1 / $2 }' | sort -g >"$work/ratios"
  printf '%-52s %7d ns / %7d ns = %.3g  (%.3g to %.3g)\n' "$1" "$(median <"$work/$2.runs")" \
    "$(median <"$work/$3.runs")" "$(median <"$work/ratios")" "$(sed -n 1p "$work/ratios")" \
    "$(tail -1 "$work/ratios")"
}
