#pragma once

#include "node/review.h"
#include "schemes/serial/counter.h"

namespace leafd {

// What the operator has given `leafd recover`.
struct RecoveryRequest {
  std::vector<guard::Knowledge> nodes;
  std::optional<std::int64_t> skip{};
  bool is_nothing_lost = false;
  std::map<std::string, std::int64_t> first_free{};  // By tag, from the columns that hold its IDs.
};

// The plan for one store.
struct Recovery {
  // One line of the preview.
  struct Line {
    std::string name;
    std::string counter;
    std::string highest_seen;
    std::string action;
  };

  std::string summary;  // What has happened to the store, and what ends that.
  std::vector<Line> tags{};
  std::vector<Line> serials{};
  Status outcome{};  // Fails if tags stay stopped, and says what they need.

  // What to write, in this order.
  guard::MarkTable lost_tags{};
  std::optional<guard::Origin> origin{};  // A break that stays open, and must be recorded.
  guard::Stamps tag_stamps{};
  guard::Stamps serial_stamps{};
  std::optional<guard::Closure> closure{};
  std::vector<Lift> lifts{};

  bool changes_store() const {
    return !lost_tags.empty() || closure || !lifts.empty() || !serial_stamps.empty();
  }
};

// Reads the store, and writes nothing.
Result<Recovery> plan_recovery(OpenStore& store, const RecoveryRequest& request);

// It is called after each batch of tags has been lifted.
using Progress = std::function<void(std::int64_t done, std::int64_t total)>;

// Carries out a plan, and returns the number of tags that it has changed. It revises the plan
// after it has put back lost tags, or if a node ends the break first.
Result<std::int64_t> apply_recovery(OpenStore& store, const RecoveryRequest& request,
                                    Recovery& plan, const Progress& show_progress);

// The counters of a serial that has one for each series and period. Other serials have none.
Result<std::vector<serial::SeriesLine>> series_of(Node& node, const std::string& name);

// `leafd serial resume`: lets a serial in the database go on after a loss or a move from Redis.
// Returns what to tell the operator.
Result<std::string> resume_serial(Node& node, const std::string& name,
                                  const serial::Resumption& told);

}  // namespace leafd
