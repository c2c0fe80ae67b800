#include "schemes/snowflake/ceiling_file.h"

#include <fmt/core.h>

#include "base/journal.h"
#include "base/text.h"

namespace leafd::snowflake {
namespace {

// The records are this header, the layout and the ceiling.
constexpr const char* header = "leafd ceiling 1";

}  // namespace

Result<std::int64_t> CeilingFile::read() const {
  constexpr const char* remedy =
      "delete it once the clock has passed every ID that this node has issued";
  const journal::Records records = TRY(journal::read_after_header(path_, header, 2, remedy));
  if (records.empty()) return 0;
  if (records[0] != layout_) {
    return journal::unusable(
        path_,
        fmt::format("it is for the layout {}, whose IDs could clash with those of {}",
                    in_quotes(records[0]), layout_),
        "set that layout, or delete the file if the old IDs do not matter");
  }
  const std::optional<std::int64_t> ceiling_ms = parse_integer(records[1]);
  return ceiling_ms ? Result(*ceiling_ms) : journal::unusable(path_, "it is damaged", remedy);
}

Status CeilingFile::write(std::int64_t ceiling_ms) const {
  return journal::replace(path_, {header, layout_, std::to_string(ceiling_ms)});
}

}  // namespace leafd::snowflake
