#!/usr/bin/env bash
# Installs the Java adapters, builds the applications here from what was installed, and runs them
# against real nodes. The first run downloads the frameworks from Maven Central.
set -euo pipefail
# shellcheck source=scripts/lib/project.sh
source "$(dirname "$0")/../../scripts/lib/project.sh"
# shellcheck source=scripts/lib/servers.sh
source "$root/scripts/lib/servers.sh"

need_packages default-jdk-headless:javac maven:mvn curl:curl "${mariadb_packages[@]}"
leafd=$(realpath "${TEST_LEAFD:-$root/build/release/bin/leafd}")
[[ -x $leafd ]] || fail "Build $leafd first, or set TEST_LEAFD."

# The tests have a repository of their own, so that they neither use nor replace what is in ~/.m2.
repository=$(realpath -m "${TEST_MAVEN_REPOSITORY:-$root/build/maven-repository}")
quick_jvm=(-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xms256m)
token='token-of-the-adapter-tests'
unset LEAFD_URLS LEAFD_TOKEN

work=$(mktemp -d)
# One check suspends a node, which could then not be stopped.
trap 'jobs -p | xargs -r kill -CONT 2>/dev/null || true; stop_all; rm -rf "$work"' EXIT
cd "$work"

maven() {
  MAVEN_OPTS="${MAVEN_OPTS:-} ${quick_jvm[*]}" mvn --batch-mode -Dmaven.repo.local="$repository" \
    -Dmaven.compiler.failOnWarning=true "$@" >maven.log 2>&1 ||
    fail "$(grep -E '^\[(ERROR|WARNING)' maven.log || tail maven.log)"
}

# Each node's URL and process id, by its name.
declare -A urls pids

# start_node NAME FLAG...: it has one thread, so that its IDs rise.
start_node() {
  local name=$1 port
  shift
  port=$(free_port 18480)
  start "$leafd" --listen "127.0.0.1:$port" --state-dir "$name" --threads 1 "$@" 2>"$name.log"
  pids[$name]=$!
  urls[$name]=http://127.0.0.1:$port
  wait_until "$name.log" curl --fail --noproxy '*' "${urls[$name]}/readyz"
}

# run APPLICATION [VICTIM]: the first node in its properties is the victim, and the second survives.
run() {
  local application=applications/$1 victim=${2:-survivor} name properties=()
  echo "== $1"
  find "$application/target/classes" -name '*.properties' -exec sed -i \
    "s|http://127.0.0.1:8080|${urls[$victim]}|; s|http://127.0.0.1:8081|${urls[survivor]}|" {} +
  for name in survivor guarded; do properties+=("-D$name=${urls[$name]} ${pids[$name]}"); done
  timeout 120 java "${quick_jvm[@]}" "${properties[@]}" \
    -Dvictim="${urls[$victim]} ${pids[$victim]}" -Dtoken="$token" -Dspring.main.banner-mode=off \
    -cp "$application/target/classes:$(<"$application/target/classpath")" shop.Main
}

mkdir clients
cp -r "$root"/clients/{java,java-adapters} clients
cp -r "$root/tests/adapters" applications
find clients applications -name target -prune -exec rm -r {} +
rm -rf "$repository/leafd"
maven -f clients/java-adapters install
rm -r clients
maven -f applications compile

start_mariadb "$work/mariadb"
"${mariadb_client[@]}" -e "INSERT INTO leaf_alloc (biz_tag, step)
  VALUES ('order', 1000000), ('orders', 1000000), ('legacy', 1000)"
for name in survivor jpa-victim mybatis-victim; do start_node "$name" "${mariadb_flags[@]}"; done
start_node guarded --set auth.tokens="[{\"name\": \"shop\", \"token\": \"$token\"}]"

# Bash reports each victim as "Killed".
run jpa-shop jpa-victim
run mybatis-shop mybatis-victim
run leaf-program
LEAFD_TOKEN=$token run plain-hibernate
run starter
echo "All the adapters' checks passed."
