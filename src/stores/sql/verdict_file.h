#pragma once

#include <filesystem>
#include <set>

#include "base/url.h"

// What a node has learned about the hosts of one URL, and the file in the state directory that
// keeps this across restarts. docs/deployment.md describes the format.
namespace leafd {

struct Verdict {
  std::string primary;             // The host that the node chose last, if any.
  std::set<std::string> rivals{};  // The hosts that were writable at the same time as it.

  bool operator==(const Verdict&) const = default;
};

// The name does not depend on the order of the hosts in the URL.
std::string verdict_file_name(const std::vector<HostPort>& addresses, std::string_view database);

// Returns empty roles if the file does not exist.
Result<Verdict> read_verdict(const std::filesystem::path& path);
Status write_verdict(const std::filesystem::path& path, const Verdict& verdict);

}  // namespace leafd
