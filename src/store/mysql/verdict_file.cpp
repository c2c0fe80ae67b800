#include "store/mysql/verdict_file.h"

#include <fmt/format.h>

#include "base/journal.h"
#include "base/text.h"

namespace leafd::mysql {
namespace {

constexpr const char* verdict_version = "version 1";

}  // namespace

std::string verdict_file_name(const MysqlUrl& url) {
  std::set<std::string> hosts;
  for (const HostPort& host : url.hosts) hosts.insert(to_string(host));
  return fmt::format("primary-{:08x}",
                     checksum(fmt::format("{}/{}", fmt::join(hosts, ","), url.database)));
}

Result<Verdict> read_verdict(const std::filesystem::path& path) {
  const Result<journal::Records> records = journal::read(path);
  if (records && records->empty()) return Verdict();
  if (records && records->size() >= 2 && records->front() == verdict_version)
    return Verdict{records->at(1), {records->begin() + 2, records->end()}};
  return Error{ErrorCode::misconfigured,
               fmt::format("cannot use the state file {}: {}. If only the primary is writable, you "
                           "can delete the file",
                           in_quotes(path.string()),
                           records ? "a newer leafd wrote it" : records.error().detail)};
}

Status write_verdict(const std::filesystem::path& path, const Verdict& verdict) {
  journal::Records records{verdict_version, verdict.primary};
  records.insert(records.end(), verdict.rivals.begin(), verdict.rivals.end());
  return journal::replace(path, records);
}

}  // namespace leafd::mysql
