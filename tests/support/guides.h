#pragma once

#include <boost/algorithm/string/replace.hpp>

#include "base/file.h"
#include "base/text.h"
#include "support/node.h"
#include "support/sql_server.h"

namespace leafd::test {

// Runs the shell blocks of a page of the manual, in `dir`. The page's database `leaf` and its
// `node1` stand for the given ones, and each key of `replacements` for its value.
inline std::string run_guide(const std::string& page, const TempDir& dir, const Database& leaf,
                             const Node& node, std::map<std::string, std::string> replacements) {
  std::string script = fmt::format(
      "set -e; cd '{}'; export LEAFD_DB='{}' LEAFD_STATE_DIR=state no_proxy='*' PATH=\"{}:$PATH\"\n"
      "mysql() {{ mariadb --no-defaults -h127.0.0.1 -P{} -uleaf -p{} \"$@\"; }}\n",
      dir.path(), leaf.url_text(), std::filesystem::path(leafd_path).parent_path().string(),
      leaf.url().hosts.at(0).port, sql_password);
  std::string text = must(read_file(SOURCE_DIR "/docs/" + page));
  replacements["mysql leaf"] = "mysql " + leaf.url().database;
  replacements["node1:8080"] = fmt::format("127.0.0.1:{}", node.port());
  for (const auto& [name, meaning] : replacements) boost::replace_all(text, name, meaning);
  bool is_shell = false;
  for (const std::string_view indented : split(text, '\n')) {
    const std::string_view line = trim(indented);
    if (is_shell && line != "```") script += std::string(line) + '\n';
    if (line.starts_with("```")) is_shell = line == "```sh";
  }
  return must_run({"sh", "-c", script});
}

}  // namespace leafd::test
