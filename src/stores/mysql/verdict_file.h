#pragma once

#include <set>

#include "stores/mysql/url.h"

// What a node has concluded about the hosts of one URL, and its form in the state directory.
// docs/deployment.md describes the format.
namespace leafd::mysql {

struct Verdict {
  std::string primary;             // The host that the node chose last, if any.
  std::set<std::string> rivals{};  // The hosts that were writable beside it.

  bool operator==(const Verdict&) const = default;
};

// The order of the hosts makes no difference.
std::string verdict_file_name(const MysqlUrl& url);

// A file that does not exist holds an empty verdict.
Result<Verdict> read_verdict(const std::filesystem::path& path);
Status write_verdict(const std::filesystem::path& path, const Verdict& verdict);

}  // namespace leafd::mysql
