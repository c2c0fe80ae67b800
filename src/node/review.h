#pragma once

#include "node/node.h"

// How a store looks to a command, which has no guard of its own and writes no heartbeat. `recover`,
// `status` and `doctor` all start from this, and apply the same rule as the nodes do.
namespace leafd {

// What the command's own state directory knows of the store, which may be nothing.
Result<guard::Knowledge> read_own_knowledge(const Settings& settings, const GuardedBackend& store);

struct Review {
  SegmentOptions options{};
  // If a break must be opened, the origin has it open already, and `is_recorded` is false.
  guard::Reading store{};
  bool is_recorded = true;
  guard::Evidence evidence{};  // With the reports of the nodes that the command was given.
  guard::Knowledge known{};    // The highest of their marks.
  bool has_tags = false;
  std::vector<TagRow> rows{};
  StoreView view{};
  guard::Survey tags{};
  guard::Survey serials{};

  guard::Origin origin() const { return store.origin.value_or(guard::Origin()); }
  guard::Mark mark(guard::Kind kind, const std::string& name) const;
  const guard::Survey& survey(guard::Kind kind) const {
    return kind == guard::Kind::tag ? tags : serials;
  }
  TagCheck check(const TagRow& row, const guard::Standing& standing) const;
  // The standing that nodes would come to by themselves, after any wait.
  guard::Standing standing() const;
};

// It writes nothing. `assumes_loss` opens a break even if nothing shows one.
Result<Review> review_store(OpenStore& store, const std::vector<guard::Knowledge>& nodes,
                            bool assumes_loss = false);

// For the commands that say where one counter stands. It writes the origin if that is missing, or
// if a break must be opened, so that the counter is not stopped again by the next node to start.
Result<guard::Origin> record_origin(OpenStore& store);

// A counter that waits for an operator.
struct StoppedCounter {
  std::string_view scheme;
  std::string name;
  std::string remedy;
};

// Names a stopped tag as callers know it: by the codes that it serves, if there are any.
std::vector<StoppedCounter> stopped_under_tag(const Settings& settings, const std::string& tag,
                                              const std::string& remedy = "");
std::vector<StoppedCounter> stopped_counters(const Review& review, const Settings& settings);

}  // namespace leafd
