#!/usr/bin/env bash
# Fuzzes each of our parsers, and leaves any input that breaks one in build/fuzz.
#   scripts/fuzz.sh [seconds each]
set -euo pipefail
# shellcheck source=scripts/lib/project.sh
source "$(dirname "$0")/lib/project.sh"

need_packages "${test_packages[@]}" "${sanitizer_packages[@]}"
build fuzz fuzz
cd "$root/build/fuzz"
fuzz() {
  local name=${1##*/}
  install -D -t "corpus/$name" "$1"
  FUZZ_TARGET=$name bin/fuzz -max_total_time="$seconds" -timeout=10 "corpus/$name" 2>"$name.log" ||
    fail "$(tail -n 50 "$name.log")"
  echo "$name: $(tail -n 1 "$name.log")"
}
export -f fuzz fail
export seconds=${1:-60}
# shellcheck disable=SC2016 # The inner shell expands it.
printf '%s\0' "$root"/tests/fuzz/seeds/* | xargs -0 -n 1 -P "$(nproc)" bash -c 'fuzz "$0"'
