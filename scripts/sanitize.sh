#!/usr/bin/env bash
# Runs the tests under ASan and UBSan, or under TSan.
#   scripts/sanitize.sh asan|tsan [ctest flags]
set -euo pipefail
# shellcheck source=scripts/lib/project.sh
source "$(dirname "$0")/lib/project.sh"
# shellcheck source=scripts/lib/tests.sh
source "$root/scripts/lib/tests.sh"

# libfaketime and the sanitizers both take over the clock's functions.
left_out='mysql|pgbouncer|soak|chaos|clients/(1|go)|python|node.js|faketime'
case ${1:-} in
asan) ;;
# The simulation has one thread, and the other groups check files that we ship. The preset leaves out
# further tests that start no threads.
tsan) left_out+='|clients|simulation|chromium|nginx|haproxy|promtool' ;;
*) fail "Name asan or tsan." ;;
esac
need_packages "${sanitizer_packages[@]}" "${drill_packages[@]}"
run_tests "$1" --exclude-regex "$left_out" "${@:2}"
