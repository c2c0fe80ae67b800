#include "schemes/segment/tag_row.h"

#include "base/text.h"

namespace leafd {

Status check_row(const TagRow& row) {
  if (row.is_ambiguous) {
    return Error{ErrorCode::bad_tag_row,
                 "tag {} has several rows, and leafd cannot tell which one is meant; "
                 "give each row a name of its own, and that column a unique key",
                 in_quotes(row.name)};
  }
  if (row.options.safety_gap.value_or(0) < 0) {
    return Error{ErrorCode::bad_tag_row,
                 "the safety_gap of tag {} must be a whole number, 0 or more", in_quotes(row.name)};
  }
  if (row.step >= 1 && row.max_id >= 0) return {};
  return Error{ErrorCode::bad_tag_row,
               "tag {} has step {} and max_id {} (-1 if it is missing); repair it so that step "
               "is at least 1 and max_id above every ID in use, as with `leafd tag set`",
               in_quotes(row.name), row.step, row.max_id};
}

Error exhausted(const TagRow& row) {
  return {ErrorCode::exhausted, "tag {} has used up its IDs; {}", in_quotes(row.name),
          row.options.id_limit ? "raise its id_limit, or move to a new tag" : "move to a new tag"};
}

Error unknown_tag(std::string_view tag) {
  return {ErrorCode::unknown_tag,
          "there is no tag {}; insert its row or run `leafd "
          "tag add`, and it is served within a second",
          in_quotes(tag)};
}

}  // namespace leafd
