#include "snowflake/ceiling_file.h"

#include <fmt/core.h>

#include "base/journal.h"
#include "base/text.h"

namespace leafd::snowflake {
namespace {

// The records are this header, the layout and the ceiling.
constexpr const char* header = "leafd ceiling 1";

}  // namespace

Result<std::int64_t> CeilingFile::read() const {
  const auto unusable = [&](const std::string& cause, const char* remedy) {
    return Error{ErrorCode::misconfigured, fmt::format("cannot use the state file {}: {}; {}",
                                                       in_quotes(path_.string()), cause, remedy)};
  };
  constexpr const char* start_over =
      "delete it once the clock has passed every ID that this node has issued";
  const Result<journal::Records> records = journal::read(path_);
  if (!records) return unusable(records.error().detail, start_over);
  if (records->empty()) return 0;

  const auto ceiling_ms = parse_integer(records->back());
  if (records->size() != 3 || records->front() != header || !ceiling_ms)
    return unusable("its format is unknown", "upgrade leafd");
  if (records->at(1) != layout_) {
    return unusable(fmt::format("it is for the layout {}, whose IDs could clash with those of {}",
                                in_quotes(records->at(1)), layout_),
                    "set that layout, or delete the file if the old IDs do not matter");
  }
  return *ceiling_ms;
}

Status CeilingFile::write(std::int64_t ceiling_ms) const {
  return journal::replace(path_, {header, layout_, std::to_string(ceiling_ms)});
}

}  // namespace leafd::snowflake
