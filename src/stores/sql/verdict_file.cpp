#include "stores/sql/verdict_file.h"

#include <fmt/format.h>

#include "base/journal.h"
#include "base/text.h"

namespace leafd {
namespace {

constexpr const char* verdict_version = "version 1";

}  // namespace

std::string verdict_file_name(const std::vector<HostPort>& addresses, std::string_view database) {
  std::set<std::string> hosts;
  for (const HostPort& host : addresses) hosts.insert(to_string(host));
  return fmt::format("primary-{:08x}",
                     checksum(fmt::format("{}/{}", fmt::join(hosts, ","), database)));
}

Result<Verdict> read_verdict(const std::filesystem::path& path) {
  const journal::Records records = TRY(journal::read_after_header(
      path, verdict_version, 1, "delete it if only the primary is writable"));
  return records.empty() ? Verdict()
                         : Verdict{records.front(), {records.begin() + 1, records.end()}};
}

Status write_verdict(const std::filesystem::path& path, const Verdict& verdict) {
  journal::Records records{verdict_version, verdict.primary};
  records.insert(records.end(), verdict.rivals.begin(), verdict.rivals.end());
  return journal::replace(path, records);
}

}  // namespace leafd
