#pragma once

#include <unordered_map>

#include "base/journal.h"
#include "schemes/segment/range_store.h"

// High-water marks, and their form on disk. docs/guarantees.md describes the format.
namespace leafd {

// The highest max_id that this node has seen for a tag.
struct Mark {
  static constexpr std::int64_t no_stamp = -1;

  std::int64_t max_id = 0;
  Origin origin = no_origin;        // Where the tag was last known to be safe.
  bool is_foreign = false;          // It was seen on other hosts than those now configured.
  std::int64_t renewal = no_stamp;  // That of the tag's stamp, as of this mark.
  bool is_floored = false;

  bool operator==(const Mark&) const = default;
};

using MarkTable = std::unordered_map<std::string, Mark>;

// The store that a set of marks belongs to.
struct MarkScope {
  std::vector<std::string> identity;  // The source, the database's name, and so on.
  std::vector<std::string> hosts;
};

struct MarkFile {
  std::vector<std::string> hosts;
  MarkTable marks;
};

std::string file_name(const MarkScope& scope);

// A file is a header, and then marks. A tag's last record counts.
std::string encode_header(const std::vector<std::string>& hosts);
std::string encode_mark(const std::string& tag, const Mark& mark);
Result<MarkFile> decode_marks(const journal::Records& records);

// A file that does not exist has no marks. It needs no lock, even while its node runs.
Result<MarkFile> read_marks(const std::filesystem::path& path);

}  // namespace leafd
