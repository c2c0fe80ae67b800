#pragma once

#include <array>
#include <set>

#include "simulation/fake_database.h"

namespace leafd::test {

// What keeps IDs unique. The marks are always there.
enum class Defence { marks, stamp, clock_floor };

inline constexpr int simulated_nodes = 3;
using PerNode = std::array<std::int64_t, simulated_nodes>;

// A writer that no condition speaks for: Leaf, an operator, or a call whose node has given up.
inline constexpr int no_node = -1;

// What a set of seeds has exercised.
struct Coverage {
  // Losses of reserved IDs that needed no excuse, up to the first range that was granted after
  // them.
  std::map<Rewind, std::int64_t> survived;
  std::int64_t survived_without_state = 0;  // Of those, where that node knew nothing of the tag.
  std::int64_t survived_clock_behind = 0;   // Or where the database's clock had gone back too.
  std::int64_t single_gaps = 0;             // Restores whose cost was held to one gap.
  std::int64_t checked_ranges = 0;
  std::int64_t excused_ranges = 0;
};

// The conditions of docs/guarantees.md. It watches a database that forgets at will, and excuses
// those reservations which the conditions leave out, and no others. It never looks into a node, so
// a fault there cannot excuse itself.
class Oracle {
 public:
  // A node that knows nothing of stamps has only its marks, whatever the defence.
  Oracle(Defence defence, const SegmentOptions& options, int node_without_stamps,
         const FakeDatabase& database, Coverage& coverage);

  // A call goes by what its node knew, and by where the counter stood, when it began.
  void note_step(bool is_inside_call);

  // The database has just been rewound, or a deleted tag has been added again.
  void note_rewind(Rewind kind, const std::string& name);
  // These follow a commit. `read` is the table that the lift was planned for.
  void note_reservation(int writer, const std::string& name, const Range& range);
  void note_lift(int writer, const std::string& name, const FakeDatabase::Table& read);

  void note_clock_steps(std::int64_t database_us, const PerNode& nodes_us);
  std::int64_t clock_steps(int node) const { return nodes_.at(node).clock_steps; }

  // What a node has been told. `clock_steps` is from when the call began.
  void note_call(int node);
  void note_answer(int node, std::int64_t clock_steps);
  void note_listed(int node, const TagRow& row);
  void note_grant(int node, const std::string& name, const Range& range);
  void note_state_lost(int node);

  bool excuses(const std::string& name, const Range& range) const;
  // False if a restore has cost the tag more than the one gap that it should.
  bool is_within_one_gap(const std::string& tag) const {
    return tags_.at(tag).counter <= tags_.at(tag).one_gap_ends;
  }
  // The end of the highest range that was ever reserved.
  std::int64_t reserved(const std::string& tag) { return tags_[tag].reserved; }

 private:
  // What one node knows of one tag.
  struct Knowledge {
    std::int64_t mark = 0;
    std::int64_t mark_before_calls = 0;
    std::set<Origin> origins;  // Those that it has talked to since its last range.

    // The rest is as of the last rewind.
    std::int64_t mark_at_rewind = 0;
    bool is_above_counter = false;  // Until another writer takes the counter past that mark.
    bool sees_new_origin = false;
    bool had_clocks_behind = false;
  };

  struct Tag {
    std::int64_t reserved = 0;
    std::int64_t counter = 0;
    std::int64_t counter_before_calls = 0;
    std::int64_t highest_counter = 0;
    std::int64_t last_renewal = 0;
    std::array<Knowledge, simulated_nodes> nodes;
    std::vector<Range> excused;

    // The rest describes the last rewind.
    Rewind kind = Rewind::reload;
    std::int64_t lost = 0;  // What had been reserved by then.
    std::int64_t lowest_counter = 0;
    bool has_mismatch = false;
    bool was_clock_behind = false;
    bool is_counted = true;
    std::int64_t one_gap_ends = int64_max;  // No node may lift the counter further.
  };

  struct Node {
    std::int64_t lead_us = 0;  // Of its clock over the database's.
    // Steps of the node's clock backwards, or of the database's ahead of it. Until the node next
    // hears from the database, IDs are reserved at times that it cannot foresee.
    std::int64_t clock_steps = 0;
    bool has_missed_step = false;
    std::int64_t unforeseen = 0;
  };

  std::int64_t first_excused(int writer, const Tag& tag) const;
  void note_write(int writer, Tag& tag, std::int64_t counter);
  void check_clocks(Tag& tag);

  const Defence defence_;
  const std::int64_t gap_;
  const std::int64_t max_skew_us_;
  const int node_without_stamps_;
  const FakeDatabase& database_;
  Coverage& coverage_;
  bool is_inside_call_ = false;
  std::map<std::string, Tag> tags_;
  std::array<Node, simulated_nodes> nodes_;
};

}  // namespace leafd::test
