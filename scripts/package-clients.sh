#!/usr/bin/env bash
# Builds the Java client's jar and the Python client's wheel into build/. It needs no network beyond
# apt. The Go client is a module, and needs no packaging.
set -euo pipefail
# shellcheck source=scripts/lib/project.sh
source "$(dirname "$0")/lib/project.sh"

need_packages default-jdk-headless:javac maven libmaven-compiler-plugin-java libmaven-jar-plugin-java \
  libmaven-resources-plugin-java junit5 python3-build python3-setuptools python3-wheel

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$root"/clients/{java,python} "$work"
cp "$root/LICENSE" "$work/python"
install -D -t "$work/java/src/main/resources/META-INF" "$root/LICENSE"
mkdir -p "$root/build"

# Maven writes to its repository, so it gets a copy of Debian's. Some links in that lead nowhere.
cp -rL /usr/share/maven-repo "$work/repository" 2>/dev/null || true
/usr/bin/mvn --offline --quiet --batch-mode -Dmaven.repo.local="$work/repository" -f "$work/java" package
cp "$work"/java/target/*.jar "$root/build"
/usr/bin/python3 -m build --wheel --no-isolation --outdir "$root/build" "$work/python" >/dev/null
ls "$root"/build/*.{jar,whl}
