#!/usr/bin/env bash
# Installs missing packages, builds, and runs the tests, which start their own servers.
#   scripts/test.sh [ctest flags]
set -euo pipefail
# shellcheck source=scripts/lib/project.sh
source "$(dirname "$0")/lib/project.sh"
# shellcheck source=scripts/lib/tests.sh
source "$root/scripts/lib/tests.sh"

run_tests release --exclude-regex "$drills|node.js" "$@"
