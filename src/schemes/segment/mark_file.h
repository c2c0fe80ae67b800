#pragma once

#include <unordered_map>

#include "base/journal.h"
#include "schemes/segment/range_store.h"

// High-water marks, and their form on disk. docs/guarantees.md describes the format.
namespace leafd {

// A high-water mark: the highest max_id that this node has seen for a tag, and what else it must
// remember to notice a loss.
struct Mark {
  static constexpr std::int64_t no_stamp = -1;

  std::int64_t max_id = 0;
  Origin origin = no_origin;        // The server on which the tag was last found safe.
  bool is_foreign = false;          // It was seen on other hosts than those now configured.
  std::int64_t renewal = no_stamp;  // The latest Stamp::renewal seen for the tag.
  bool is_floored = false;          // The tag has had a clock floor.

  bool operator==(const Mark&) const = default;
};

using MarkTable = std::unordered_map<std::string, Mark>;

// Identifies the store that a set of marks belongs to. `identity` determines the file's name.
// `hosts` is kept inside the file, so that a move to other hosts can be noticed.
struct MarkScope {
  std::vector<std::string> identity;  // The source, the database's name, and so on.
  std::vector<std::string> hosts;
};

struct MarkFile {
  std::vector<std::string> hosts;
  MarkTable marks;
};

std::string file_name(const MarkScope& scope);

// A file holds a header record and then mark records. If a tag has several, the last one counts.
std::string encode_header(const std::vector<std::string>& hosts);
std::string encode_mark(const std::string& tag, const Mark& mark);
Result<MarkFile> decode_marks(const journal::Records& records);

// Returns no marks if the file does not exist. It is safe to call while a node writes the file.
Result<MarkFile> read_marks(const std::filesystem::path& path);

}  // namespace leafd
