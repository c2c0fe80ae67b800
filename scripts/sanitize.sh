#!/usr/bin/env bash
# Runs the tests under ASan and UBSan, or under TSan.
#   scripts/sanitize.sh asan|tsan [ctest flags]
set -euo pipefail
# shellcheck source=scripts/lib/project.sh
source "$(dirname "$0")/lib/project.sh"
# shellcheck source=scripts/lib/tests.sh
source "$root/scripts/lib/tests.sh"

# libfaketime and the sanitizers both take over the clock's functions. The second line's groups check
# clients and files that we ship, and not the daemon.
left_out='mysql|pgbouncer|soak|chaos|faketime'
left_out+='|clients|python|node.js|chromium|nginx|haproxy|promtool'
case ${1:-} in
asan) ;;
# The simulation has one thread. The preset leaves out further tests that start no threads.
tsan) left_out+='|simulation' ;;
*) fail "Name asan or tsan." ;;
esac
need_packages "${sanitizer_packages[@]}"
run_tests "$1" --exclude-regex "$left_out" "${@:2}"
