#!/usr/bin/env bash
# Fuzzes each of our parsers, and leaves any input that breaks one in build/fuzz.
#   scripts/fuzz.sh [seconds each]
set -euo pipefail
# shellcheck source=scripts/lib/project.sh
source "$(dirname "$0")/lib/project.sh"

need_packages "${test_packages[@]}" "${sanitizer_packages[@]}"
build fuzz fuzz
cd "$root/build/fuzz"
for seed in "$root"/tests/fuzz/seeds/*; do
  name=${seed##*/}
  install -D -t "corpus/$name" "$seed"
  FUZZ_TARGET=$name bin/fuzz -max_total_time="${1:-60}" -timeout=10 "corpus/$name" 2>log || fail "$(tail -n 50 log)"
  echo "$name: $(tail -n 1 log)"
done
