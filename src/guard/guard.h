#pragma once

#include <shared_mutex>

#include "base/health.h"
#include "base/random.h"
#include "base/replaceable.h"
#include "guard/counter_rule.h"
#include "guard/marks.h"
#include "guard/survey.h"

namespace leafd::guard {

using StandingPointer = std::shared_ptr<const Standing>;

// The nodes of one store, as their heartbeats showed them at one moment.
struct Fleet {
  std::vector<Heartbeat> nodes;
  std::int64_t now_ms = 0;  // That moment by the store's clock, and by ours.
  Time read_at = long_ago;

  std::string_view state_of(const Presence& node) const {
    if (node.is_stopped) return "stopped";
    return now_ms - node.at_ms <= 3 * node.interval_ms ? "running" : "silent";
  }
};

// Applies the rule in rule.h to one store, for one node. It writes the node's heartbeats, opens
// breaks, reports to them and closes them. Schemes ask it, through a Gate, before they issue
// anything.
//
// It has no thread. The Node, or a simulation, calls poll() when that is due. Thread-safe.
class Guard {
 public:
  struct Options {
    std::string address;  // How other nodes and `leafd status` name this node.
    std::string version;
    Duration heartbeat_interval = 5s;
    bool has_serials = false;
    std::vector<std::string> serials{};  // The names of those that have stamps.
    std::function<Time()> clock = Clock::now;
    std::function<std::int64_t()> unix_ms = leafd::unix_ms;
    std::function<std::uint64_t()> random = secure_random;
  };

  // `records` is null with segment.marks_only. `tags` is empty if the store keeps none.
  Guard(Options options, std::unique_ptr<Marks> marks, std::unique_ptr<RecordStore> records,
        TagTable tags);

  Marks& marks() const { return *marks_; }
  // `wake` is called, on any thread, when the tags should be listed. It must not block.
  void set_listing_wakeup(std::function<void()> wake);

  // Guards one more serial from now on, and with it the tables of serials. It may block.
  void watch_serial(const std::string& name);

  // Reads the records, and does what the rule then asks. Calls block, and take turns.
  Result<StandingPointer> check();
  // The same, after a counter was found below its mark. It compares all marks, which takes longer.
  Status check_marks();
  // Runs check(), and returns when the next is due.
  Time poll();
  // Records that the node has stopped cleanly. It must issue nothing more.
  void sign_off();

  // Runs `note`, which raises marks, unless the node has learned of a break since it got
  // `standing`, or has long been out of touch. If it returns false, whatever was reserved must be
  // dropped, because the node's report did not include it.
  bool run_unless_break(const Standing& standing, const std::function<void()>& note);

  // The nodes' heartbeats, as the last check read them.
  Fleet fleet() const { return fleet_.get(); }

  // Says that a listing has brought every tag's mark up to date, and that no tag owes a skip.
  void note_listing(const Standing& standing);
  // See RecordStore.
  Status write_stamps(Kind kind, const Stamps& stamps, const Standing& standing);

 private:
  friend class Gate;

  // check_mutex_ is held for all of these.
  Result<StandingPointer> run_check(bool compares_marks);
  Result<bool> take_step(bool& compares_marks);
  Result<bool> is_store_behind(bool compares_tags);
  Result<std::optional<Survey>> survey_own_serials();
  void adopt_or_leave_memory(const Reading& store);
  void publish(StandingPointer standing);  // Nothing else writes standing_.
  std::int64_t random() const { return static_cast<std::int64_t>(options_.random() >> 2) + 1; }
  // check_mutex_ is held for these too. They write the node's own row, and are in heartbeats.cpp.
  Status beat(const Reading& store);
  Result<bool> answer_break(const Reading& store);
  Status report(const Reading& store);
  Heartbeat next_heartbeat(const Reading& store) const;

  // Null if it is so old that the other nodes may have given up on this one.
  StandingPointer fresh_standing() const;
  StandingPointer standing_without_records(const Answer& answer);

  Options options_;  // Only its serials change, under check_mutex_.
  const std::unique_ptr<Marks> marks_;

  std::mutex check_mutex_;  // Guards the next group.
  const std::unique_ptr<RecordStore> records_;
  const TagTable tags_;
  Result<StandingPointer> last_outcome_;
  bool has_read_ = false;
  bool is_stopping_ = false;
  bool is_new_to_serials_ = false;  // It has run without them, and has not seen them since.
  Time next_heartbeat_ = long_ago;
  Time serials_from_ = long_ago;
  Time retry_serials_at_ = long_ago;
  Health health_{"cannot guard the store against a restore", "the store is guarded again"};
  Health access_{"counters are stopped", "counters go on", spdlog::level::err};

  Replaceable<Fleet> fleet_;
  std::atomic<std::int64_t> checks_begun_ = 0;
  std::atomic<bool> has_seen_counters_ = false;  // Memory::seen_ms dates from this process.
  std::atomic<std::int64_t> lifted_for_ = 0;     // The latest break whose skip no tag owes.

  mutable std::shared_mutex mutex_;  // Guards the rest.
  StandingPointer standing_;         // Null while nothing is known.
  Time checked_at_ = long_ago;
  std::function<void()> wake_listing_ = [] {};
};

// Stands between one connection of a scheme and the guard. It costs nothing while the connection's
// answers keep coming from the same place. Only one thread at a time may use an instance.
class Gate {
 public:
  // `guard` must outlive the gate.
  explicit Gate(Guard& guard) : guard_(guard) {}

  // Returns the standing that applies to what was read with `answer`. If anything is new about the
  // answer, the guard checks the store first, which blocks.
  Result<StandingPointer> pass(const Answer& answer);
  // The same for a connection that cannot read the phase, and so may miss a break for one poll.
  Result<StandingPointer> pass_connection(std::int64_t connection);

 private:
  Guard& guard_;
  std::optional<Answer> passed_;
};

Error still_settling();
Error store_has_changed();

}  // namespace leafd::guard
