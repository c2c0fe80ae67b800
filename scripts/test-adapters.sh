#!/usr/bin/env bash
# Tests the Node.js client and the Java adapters, whose tools and frameworks come from npm and Maven
# Central. It needs Node.js 20.19 or later.
set -euo pipefail
# shellcheck source=scripts/lib/project.sh
source "$(dirname "$0")/lib/project.sh"
# shellcheck source=scripts/lib/tests.sh
source "$root/scripts/lib/tests.sh"

command -v npm >/dev/null || fail "Install Node.js and npm."
need_packages "${test_packages[@]}" nginx-light:nginx
build release all
TEST_LEAFD=$root/build/release/bin/leafd "$root/tests/clients/node/run.sh"
run_tests release --tests-regex node.js
"$root/tests/adapters/run.sh"
