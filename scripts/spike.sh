#!/usr/bin/env bash
# Runs one spike against a single buffer, a fixed double buffer and the adaptive one, and charts all
# three in build/spike. Flags go to leaf-load, in place of the default spike.
#   [STEP=1000] [DELAY_MS=50] scripts/spike.sh [leaf-load flags]
set -euo pipefail
# shellcheck source=scripts/lib/project.sh
source "$(dirname "$0")/lib/project.sh"
# shellcheck source=scripts/lib/lab.sh
source "$root/scripts/lib/lab.sh"

(($# > 0)) || set -- --profile spike --rate 1000 --peak 20000 --duration 12 --spike-at 4 --spike-for 2
need_packages "${test_packages[@]}"
open_lab
distant_database "${DELAY_MS:-50}"
out=$root/build/spike
mkdir -p "$out"

# try NAME LABEL [leafd flags]
try() {
  echo "Running: $2" >&2
  add_tag "$1" "${STEP:-1000}"
  serve_leafd "$1" "${distant_flags[@]}" "${@:3}"
  status=0
  load "$1" "$1" --name "$2" --json "$out/$1.json" "${spike[@]}" >/dev/null || status=$?
  ((status <= 1)) || exit "$status"
  stop "${pids[$1]}"
}

spike=("$@")
try single "Single buffer" --set segment.adaptive=false --set segment.prefetch=false
try fixed "Double buffer, fixed size" --set segment.adaptive=false
try adaptive "Double buffer, adaptive (default)"

# The simpler buffers are expected to fail requests, for which leaf-load exits 1.
"$bin/leaf-load" --compare "$out"/{single,fixed,adaptive}.json --html "$out/report.html" --svg "$out/chart.svg" ||
  (($? == 1))
echo "The charts are in $out/report.html"
exit "$status" # That of the last run: bounds apply to the default alone.
