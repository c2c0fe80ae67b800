# shellcheck shell=bash
# Compares figures on a noisy machine: as ratios within rounds, and as the median over the rounds.

# User and system time, of all threads.
cpu_ns() {
  awk -v ticks="$(getconf CLK_TCK)" '{ printf "%.0f", ($14 + $15) * 1e9 / ticks }' "/proc/$1/stat"
}

# cpu_per_unit PID COMMAND...: the process's nanoseconds per unit of work. The command prints how
# many units it asked for.
cpu_per_unit() {
  local pid=$1 before units
  shift
  before=$(cpu_ns "$pid")
  units=$("$@") || exit
  awk "BEGIN { print ($(cpu_ns "$pid") - $before) / $units }"
}

median() { sort -g | awk '{ values[NR] = $1 } END { print values[int((NR + 1) / 2)] }'; }

# alternate FUNCTION...: runs them in turn, round after round. Each prints one figure.
alternate() {
  local round name
  for name in "$@"; do : >"${work:?}/$name.runs"; done
  for ((round = 0; round < ${BENCH_ROUNDS:-7}; round++)); do
    for name in "$@"; do "$name" >>"$work/$name.runs"; done
  done
}

# report LABEL FUNCTION OTHER: the median of each, and the median and range of their ratio.
report() {
  paste "$work/$2.runs" "$work/$3.runs" | awk '{ print $1 / $2 }' | sort -g >"$work/ratios"
  printf '%-50s %8.5g / %8.5g = %.3g  (%.3g to %.3g)\n' "$1" "$(median <"$work/$2.runs")" \
    "$(median <"$work/$3.runs")" "$(median <"$work/ratios")" "$(sed -n 1p "$work/ratios")" \
    "$(tail -1 "$work/ratios")"
}
