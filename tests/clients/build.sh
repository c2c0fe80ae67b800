#!/usr/bin/env bash
# Builds each client's test driver and benchmark into a folder.
#   tests/clients/build.sh FOLDER
set -euo pipefail
out=$(realpath -m "$1")
cd "$(dirname "$0")"

javac -Xlint:all -Werror -d "$out/java" ../../clients/java/src/main/java/leafd/*.java java/*.java
cd go
go build -buildvcs=false -o "$out/go/" ./bench ./driver
