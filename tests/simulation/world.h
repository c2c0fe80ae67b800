#pragma once

#include <random>

#include "schemes/segment/guard.h"
#include "schemes/segment/segment_cache.h"
#include "simulation/oracle.h"

namespace leafd::test {

// Ways to break the product on purpose, which show that the checks can fail.
enum class Sabotage {
  none,
  no_guard,
  serve_unconfirmed,
  ignore_strict_order,
  no_stamp,
  no_floor,
  no_floor_wait,
};

// Three nodes with the shipped cache, policy, source, guard and marks, on a fake database and fake
// clocks. One seed decides all that happens. A broken promise throws.
//
// A call to the store blocks, so other events run inside it, before and after it takes effect.
class World {
 public:
  World(unsigned seed, Defence defence, Sabotage sabotage, Coverage& coverage);

  // Returns every range that was issued, in order, which is the same for the same seed.
  std::vector<Range> run();

 private:
  class Store;

  // A thread of the daemon, which has a connection of its own.
  struct Thread {
    std::shared_ptr<Store> store;
    std::shared_ptr<RangeSource> source;
    bool is_busy = false;
  };

  // What a crash ends.
  struct Life {
    Life(int index, const SegmentOptions& options, std::shared_ptr<Protection> own_protection)
        : node(index), cache(options), protection(std::move(own_protection)) {}

    int node;
    SegmentCache cache;
    std::shared_ptr<Protection> protection;
    Thread lister{};
    std::array<Thread, 2> workers{};
    bool has_ended = false;
    int waiting = 0;
  };

  struct Node {
    MarkTable disk;
    std::shared_ptr<Life> life;
    std::map<std::string, std::int64_t> last_issued;
  };

  using Spans = std::map<std::int64_t, std::int64_t>;  // From first to last.

  // world.cpp: the nodes and their callers.
  static void expect(bool holds, const char* promise);
  static void expect_new(Spans& spans, const Range& range);
  std::int64_t below(std::int64_t bound) { return static_cast<std::int64_t>(random_() % bound); }
  bool one_in(std::int64_t times) { return below(times) == 0; }
  const std::string& any_tag();
  SegmentOptions choose_options();
  TagRow new_row(const std::string& tag);
  void step();
  void let_others_run();
  void pass(Duration time);
  std::shared_ptr<Protection> protect(int node, const MarkTable& disk);
  void restart(int index);
  void request(Node& node, std::int64_t count);
  void note_issued(Node& node, const std::string& tag, const Range& range,
                   std::int64_t must_exceed);
  void refill(Node& node);
  void note_grant(Node& node, const std::string& tag, const Range& range);
  void list(Node& node);
  void settle();

  // world_store.cpp: the network between the nodes and the database.
  void connect(Life& life, Thread& thread);
  static Result<std::vector<TagRow>> list_through(Thread& thread, bool& raises_marks);
  std::optional<Range> commit(int writer, const Claim& claim);
  void commit(int writer, const Lift& lift, const FakeDatabase::Table& read);

  // world_faults.cpp: what befalls the database, the clocks and the state directories.
  void fault();
  void rewind();
  void finish_loading();
  void add_missing_tags();
  void step_clock(std::int64_t database_us, const PerNode& nodes_us);
  std::int64_t any_clock_step();
  void set_clocks_right();
  void run_leaf();
  void recover();

  std::mt19937_64 random_;  // Without distributions, which differ between standard libraries.
  const Defence defence_;
  const Sabotage sabotage_;
  Coverage& coverage_;
  const SegmentOptions options_;
  const int node_without_stamps_;
  const bool has_stamps_;
  const bool has_leaf_;
  const std::int64_t scale_;  // Of steps and requests. Floored ranges meet only if they are large.
  std::optional<std::int64_t> id_limit_;
  GuardEvents events_;
  Time now_ = Time() + 1h;
  int steps_ = 0;
  int depth_ = 0;
  bool has_faults_ = true;

  FakeDatabase database_;
  std::vector<FakeDatabase::Contents> backups_;    // One for each commit, the oldest first.
  std::optional<FakeDatabase::Contents> loading_;  // A dump that is only partly there.
  std::vector<std::function<void()>> late_commits_;
  PerNode leads_us_{};  // Of each clock over the database's.
  Oracle oracle_;

  std::array<Node, simulated_nodes> nodes_;
  std::map<std::string, Spans> granted_;
  std::map<std::string, Spans> issued_;
  std::vector<Range> history_;
};

inline const std::array<std::string, 2> simulated_tags{"loose", "strict"};

}  // namespace leafd::test
