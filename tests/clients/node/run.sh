#!/usr/bin/env bash
# Installs, lints and builds the Node.js client, and runs the tests that are particular to Node.js.
#   TEST_LEAFD=build/release/bin/leafd tests/clients/node/run.sh
set -euo pipefail
TEST_LEAFD=$(realpath -e "${TEST_LEAFD:?Set it to the path of a leafd.}")
export TEST_LEAFD
cd "$(dirname "$0")/../../../clients/node"

npm ci --prefer-offline --no-audit --no-fund --ignore-scripts
npm run --silent build

# The tests mostly wait, so the linter runs beside them.
npm run --silent lint &
linter=$!
status=0
node --test --test-reporter=spec ../../tests/clients/node/*.test.mjs || status=1
wait "$linter" || status=1
exit "$status"
