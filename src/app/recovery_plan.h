#pragma once

#include "segment/loss.h"

namespace leafd::app {

// What `leafd recover` makes of one tag.
struct Recovery {
  enum class Action {
    none,
    lift,
    add_back,
    renew,         // The stamp alone, since nothing was lost.
    not_possible,  // It needs the operator.
  };

  TagRow row;  // For a tag that the store lacks, max_id is -1.
  std::optional<std::int64_t> highest_seen{};
  Action action = Action::none;
  Lift lift{};
  bool restores_floor = false;  // The restore has erased the tag's option clock_floor.
  std::string reason{};
};

// What is known of one store after a restore. The witnesses must have been asked before the rows
// were read.
struct Evidence {
  std::vector<MarkTable> witnesses;
  std::vector<TagRow> rows;
  StoreView view;
  std::int64_t unix_us = 0;
};

// In order of name. It does no I/O.
std::vector<Recovery> plan_recovery(const Evidence& evidence, const SegmentOptions& options,
                                    bool is_nothing_lost);

}  // namespace leafd::app
