#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

// The records by which leafd notices that a store has lost commits, and learns where its counters
// stood. rule.h decides from them, and docs/guarantees.md says what that promises. Unless a comment
// says otherwise, times are Unix milliseconds by the store's clock.
//
// A *break* is an event after which the store may lack commits. Breaks are numbered by the
// microsecond at which they were opened, and the number of the latest one is the store's *epoch*.
namespace leafd::guard {

enum class Kind { tag, serial };

// What the store records beside each counter. Every reservation raises it in its own transaction.
struct Stamp {
  std::int64_t highest = 0;      // The highest value that the counter is known to have had.
  std::int64_t generation = 0;   // `leafd tag reset` raises it, which voids older marks.
  std::int64_t settled_for = 0;  // The latest break after which the counter was made safe.
  std::int64_t stopped_for = 0;  // The latest break after which it could not be made safe.
  std::int64_t recent = 0;       // About how many IDs were reserved in the minute before recent_ms.
  std::int64_t recent_ms = 0;

  bool is_stopped() const { return stopped_for > settled_for; }
  bool operator==(const Stamp&) const = default;
};

// Stores change a stamp only in this way, so writes may be repeated and may arrive in any order.
inline Stamp merge(const Stamp& stored, const Stamp& written) {
  const auto [generation, highest] = std::max(std::pair(stored.generation, stored.highest),
                                              std::pair(written.generation, written.highest));
  const Stamp& later = written.recent_ms >= stored.recent_ms ? written : stored;
  return {.highest = highest,
          .generation = generation,
          .settled_for = std::max(stored.settled_for, written.settled_for),
          .stopped_for = std::max(stored.stopped_for, written.stopped_for),
          .recent = later.recent,
          .recent_ms = later.recent_ms};
}

// What a node remembers of one counter, on its own disk.
struct Mark {
  std::int64_t highest = 0;  // The highest value that the node has seen.
  std::int64_t generation = 0;
  std::int64_t stopped_for = 0;  // Set if the counter was stopped when the node last saw it.
  std::int32_t step = 0;         // With this step the tag is put back if it is lost. 0 means never.
  bool is_floored = false;       // The tag has had a clock floor.
  bool is_foreign = false;       // It was seen in a store that may be unrelated to this one.

  bool operator==(const Mark&) const = default;
};

// One heartbeat of one node.
struct Presence {
  std::string node;
  std::int64_t sequence = 0;
  std::int64_t epoch = 0;
  std::int64_t at_ms = 0;
  std::int64_t interval_ms = 0;  // The time between the node's heartbeats.
  bool is_stopped = false;       // The node stopped cleanly.
  std::string address{};

  bool operator==(const Presence&) const = default;
};

// What a node remembers of the store as a whole, on its own disk. It does not change while a break
// is open, so that looking at restored data makes no node a witness.
struct Memory {
  Presence last{};                // The node's last heartbeat that the store confirmed.
  std::int64_t store = 0;         // Origin::store, or 0 if the node is new.
  std::int64_t seen_ms = 0;       // When the node last brought all its marks up to date.
  std::vector<Presence> peers{};  // The other nodes that had run lately.
  bool is_foreign = false;        // The node has since been pointed at other hosts.
  std::int64_t server = 0;        // Only with segment.marks_only: the server that it last used.

  bool operator==(const Memory&) const = default;
};

// A node's answer to a break. It has raised the stamps to its marks before it writes this.
struct Report {
  std::int64_t epoch = 0;  // The break that it answers.
  Memory memory{};
  bool has_run_since = false;  // The node has not stopped since `memory.seen_ms`.
  bool knows_more = false;     // One of its marks was above both the counter and the stamp.
  bool knows_serials = false;  // It keeps marks of the serials.
};

// A node's row in the store.
struct Heartbeat {
  Presence presence{};
  std::string version{};
  bool has_serials = false;
  std::optional<Report> report{};
};

// Why a break was opened.
struct Cause {
  bool is_other_server = false;  // A promotion or a move.
  bool is_other_member = false;  // Another member of the same cluster.
  bool is_restart = false;
  bool is_touched = false;   // The tables' files changed while the server was down, as by chgrp.
  bool is_reloaded = false;  // The tables were restored or altered, so a person was at work.
  bool is_behind = false;    // The store lacks something that a node has seen in it.

  bool operator==(const Cause&) const = default;
};

struct Break {
  std::int64_t opened_ms = 0;
  std::int64_t previous_epoch = 0;
  Cause cause{};
  std::vector<Presence> nodes{};  // The heartbeats that the store had at that time.
};

// What the tags must skip for a break that has closed.
struct Skip {
  std::int64_t epoch = 0;
  bool adds_gap = false;       // They skip the safety gap, plus their rate times `unseen_ms`.
  std::int64_t unseen_ms = 0;  // The time before the break of which nothing is known.
  std::int64_t least = 0;      // From `leafd recover --skip`.
  bool is_optional = false;    // Every node has reported, so one that does not fit is left out.
  bool is_failover = false;    // Nothing showed a loss, or a restore.
};

// A server process, and the copy of each table that it has.
struct Instance {
  std::int64_t started_ms = 0;
  std::map<std::string, std::int64_t> copies{};  // A number changes when its table is made anew.

  bool operator==(const Instance&) const = default;
};

// The store's one record of where it was last used, and of its latest break.
struct Origin {
  std::int64_t revision = 0;  // It rises with every write.
  std::int64_t store = 0;     // A random number, which every copy of the store shares.
  std::int64_t server = 0;    // A server, or a whole cluster whose failovers lose no commits.
  std::map<std::int64_t, Instance> members{};  // By member of the cluster. A lone server is 0.
  std::int64_t epoch = 0;
  std::optional<Break> open{};
  std::optional<Skip> skip{};  // It stays until every tag has been lifted or stopped.

  // These outlast the skip.
  std::int64_t lost_until_ms = 0;    // No commit that the store may lack is later than this.
  std::int64_t serials_lost_ms = 0;  // When the last break that stopped the serials was opened.
  // The break since which the stopped serials have waited, if the whole roster reported to it.
  std::int64_t serials_reported_for = 0;
  // A tag that was lost whole looks like a new one. So segment.auto_create starts a tag above this
  // many safety gaps, plus this many IDs.
  std::int64_t new_tag_gaps = 0;
  std::int64_t new_tag_skip = 0;

  // The epoch, made negative while the break is open. Each reservation reads this one number.
  std::int64_t phase() const { return open ? -epoch : epoch; }
};

// The server that answered, as it describes itself.
struct Server {
  std::int64_t id = 0;
  std::int64_t member = 0;
  Instance instance{};
  std::int64_t now_ms = 0;
  std::int64_t copied_ms = 0;  // When the newest table was made, if the server knows.
  bool is_durable = true;      // A restart loses no commit.
  bool is_settling = false;    // The tables are so new that a dump may still be loading.
  bool is_rewritten = false;   // The origin's row was last written by a program other than leafd.
};

// The store's records at one moment.
struct Reading {
  Server server{};
  std::optional<Origin> origin{};
  std::vector<Heartbeat> nodes{};
  // Nodes with another table of counters issue serials here too. They are in no roster of ours.
  bool shares_serials = false;
  // There is no origin yet, and the tables of leafd 0.2.0 name another server or copy.
  bool was_restored_before_upgrade = false;

  // It is empty unless a break is open.
  Break current_break() const { return origin.value_or(Origin()).open.value_or(Break()); }
};

// Where the answer to one call of a scheme came from. Stores read this in the same round trip.
struct Answer {
  std::int64_t server = 0;
  std::int64_t copy = 0;        // It changes when the scheme's tables are made anew.
  std::int64_t connection = 0;  // It changes when the store connects again.
  std::int64_t phase = 0;       // Origin::phase(), read before the counters were.
  bool is_settling = false;

  bool is_same_table(const Answer& other) const {
    return server == other.server && copy == other.copy;
  }
  bool operator==(const Answer&) const = default;
};

}  // namespace leafd::guard
