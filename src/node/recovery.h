#pragma once

#include "schemes/segment/loss.h"
#include "settings/settings.h"

namespace leafd {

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
  Lift lift{};  // For a tag that is yet to be added back, it goes by the usual options.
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
  bool has_named_witnesses = false;  // The operator has named nodes, and should have named all.
};

// In order of name. It does no I/O.
std::vector<Recovery> plan_recovery(const Evidence& evidence, const SegmentOptions& options,
                                    bool is_nothing_lost);

// Whether applying it would write to the store.
bool changes_store(const Recovery& tag);

// Carries out a plan that was made from `evidence`, except for the tags that cannot be recovered.
Status apply_recovery(const std::vector<Recovery>& plan, const Evidence& evidence,
                      const Settings& settings, TagStore& store);

}  // namespace leafd
