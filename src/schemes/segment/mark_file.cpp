#include "schemes/segment/mark_file.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace leafd {
namespace {

using Json = nlohmann::json;

constexpr int format_version = 1;

}  // namespace

std::string file_name(const MarkScope& scope) {
  // A checksum, because names may be too long or too odd for a file.
  return fmt::format("marks-{}-{:08x}", scope.identity.at(0),
                     checksum(fmt::to_string(fmt::join(scope.identity, "\n"))));
}

std::string encode_header(const std::vector<std::string>& hosts) {
  return Json{{"version", format_version}, {"hosts", hosts}}.dump(-1, ' ', false,
                                                                  Json::error_handler_t::replace);
}

std::string encode_mark(const std::string& tag, const Mark& mark) {
  return fmt::format("[{},{},{},{},{},{}]", in_quotes(tag), mark.max_id, mark.origin,
                     mark.is_foreign, mark.renewal, mark.is_floored);
}

Result<MarkFile> decode_marks(const journal::Records& records) {
  MarkFile file;
  if (records.empty()) return file;
  try {
    const Json header = Json::parse(records.front());
    if (header.at("version") != format_version) {
      return Error{ErrorCode::bad_state_file, "a newer leafd wrote it; upgrade this one"};
    }
    header.at("hosts").get_to(file.hosts);
    for (std::size_t i = 1; i < records.size(); ++i) {
      const Json record = Json::parse(records[i]);
      Mark& mark = file.marks[record.at(0)] = {record.at(1), record.at(2), record.at(3)};
      // An older leafd leaves these out, and ignores them when it reads.
      if (record.size() == 4) continue;
      record.at(4).get_to(mark.renewal);
      record.at(5).get_to(mark.is_floored);
    }
  } catch (const Json::exception&) {
    return Error{ErrorCode::bad_state_file, "it is damaged: a record makes no sense"};
  }
  return file;
}

Result<MarkFile> read_marks(const std::filesystem::path& path) {
  const Result<journal::Records> records = journal::read(path);
  Result<MarkFile> file = records ? decode_marks(*records) : records.error();
  if (file) return file;
  return journal::unusable(path, file.error().detail,
                           "delete it if the database has lost no commits");
}

}  // namespace leafd
