#!/usr/bin/env bash
# Installs missing packages, and builds the programs into build/release/bin.
set -euo pipefail
# shellcheck source=scripts/lib/project.sh
source "$(dirname "$0")/lib/project.sh"

need_packages "${build_packages[@]}"
build release
