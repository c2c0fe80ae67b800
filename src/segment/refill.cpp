#include "segment/refill.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace leafd {
namespace {

// MySQL's INT column cannot hold more. SQLite's can, and the cache's arithmetic needs the room.
constexpr std::int64_t largest_step = std::numeric_limits<std::int32_t>::max();

Result<TagRow> read_row(const Refill& refill, RangeSource& store, const SegmentOptions& options) {
  Result<std::optional<TagRow>> found = store.find(refill.tag);
  if (found && !*found && refill.may_create) {
    if (Status made = store.create(refill.tag, options.default_step); !made) return made.error();
    found = store.find(refill.tag);
  }
  if (!found) return found.error();
  if (!*found) return unknown_tag(refill.tag);

  TagRow& row = **found;
  row.step = std::min(row.step, largest_step);
  if (row.name != refill.tag) {
    return Error{ErrorCode::unknown_tag,
                 fmt::format("there is no tag {}; names match byte for byte: did you mean {}?",
                             in_quotes(refill.tag), in_quotes(row.name))};
  }
  if (Status sound = check_row(row); !sound) return sound.error();
  return row;
}

std::int64_t range_size(const Refill& refill, const TagRow& row, const SegmentOptions& options) {
  if (row.options.strict_order.value_or(options.strict_order)) return refill.traffic.waiting;
  const std::int64_t max_step =
      options.adaptive ? row.options.max_step.value_or(options.max_step) : 0;
  return next_range_size(row.step, std::min(max_step, largest_step), refill.previous,
                         refill.traffic);
}

Error exhausted(const TagRow& row) {
  return {ErrorCode::exhausted,
          fmt::format("tag {} has used up its IDs; {}", in_quotes(row.name),
                      row.options.id_limit ? "raise its id_limit, or move to a new tag"
                                           : "move to a new tag")};
}

}  // namespace

Result<Grant> run_refill(const Refill& refill, RangeSource& store, const SegmentOptions& options) {
  // A further attempt is needed only if the row changed for the worse after it was read.
  for (int attempt = 0; attempt < 3; ++attempt) {
    const Result<TagRow> row = read_row(refill, store, options);
    if (!row) return row.error();

    const std::int64_t size = range_size(refill, *row, options);
    if (size == 0) return Grant{{}, *row};
    const std::int64_t limit = highest_id(row->options);
    if (row->max_id > limit) return exhausted(*row);

    const auto reserved = store.reserve(refill.tag, std::min(size, limit + 1 - row->max_id));
    if (!reserved) return reserved.error();
    if (!*reserved) continue;
    // Another node may have got in between the read and the reservation.
    const Range range = (*reserved)->up_to(limit);
    if (range.count == 0) return exhausted(*row);
    return Grant{range, *row};
  }
  return Error{ErrorCode::store_unavailable,
               fmt::format("the row of tag {} can be read but not advanced; check that the table "
                           "has its keys, and that no other program rewrites it",
                           in_quotes(refill.tag))};
}

Status check_row(const TagRow& row) {
  if (row.step >= 1 && row.max_id >= 0) return {};
  return Error{
      ErrorCode::bad_tag_row,
      fmt::format("tag {} has step {} and max_id {} (-1 if it is missing); repair it so that step "
                  "is at least 1 and max_id above every ID in use, as with `leafd tag set`",
                  in_quotes(row.name), row.step, row.max_id)};
}

Error unknown_tag(std::string_view tag) {
  return {ErrorCode::unknown_tag, fmt::format("there is no tag {}; insert its row or run `leafd "
                                              "tag add`, and it is served within a second",
                                              in_quotes(tag))};
}

}  // namespace leafd
