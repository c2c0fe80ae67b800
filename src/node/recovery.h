#pragma once

#include "schemes/segment/loss.h"
#include "settings/settings.h"

namespace leafd {

// The plan of `leafd recover` for one tag.
struct Recovery {
  enum class Action {
    none,
    lift,
    add_back,
    renew,         // Renew only the stamp, because nothing was lost.
    not_possible,  // The operator must act first; `reason` says how.
  };

  TagRow row;  // For a tag that the store lacks, max_id is -1.
  std::optional<std::int64_t> highest_seen{};
  Action action = Action::none;
  Lift lift{};  // With add_back it is provisional, since the tag's options are not known yet.
  bool restores_floor = false;  // The restore has erased the tag's option clock_floor.
  std::string reason{};
};

// What is known about one store after a restore. `node_marks` has the marks of each node that was
// consulted. They must have been read before the rows, as detect_loss() requires.
struct Evidence {
  std::vector<MarkTable> node_marks;
  std::vector<TagRow> rows;
  StoreView view;
  std::int64_t unix_us = 0;
  bool has_named_nodes = false;  // --node or --marks was given, and should cover every node.
};

// Returns a plan for every tag that has a row or a mark, in order of name. It does no I/O.
std::vector<Recovery> plan_recovery(const Evidence& evidence, const SegmentOptions& options,
                                    bool is_nothing_lost);

// Whether applying it would write to the store.
bool changes_store(const Recovery& tag);

// Carries out a plan that was made from `evidence`, except for the tags that cannot be recovered.
Status apply_recovery(const std::vector<Recovery>& plan, const Evidence& evidence,
                      const Settings& settings, TagStore& store);

}  // namespace leafd
