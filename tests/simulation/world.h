#pragma once

#include <map>
#include <random>

#include "segment/guard.h"
#include "segment/segment_cache.h"
#include "support/checks.h"

namespace leafd::test {

// Ways to break the product on purpose, which show that the checks can fail.
enum class Sabotage { none, no_guard, serve_unconfirmed, ignore_strict_order };

// Three nodes with the shipped cache, policy, refill and guard, on a fake store and clock. One seed
// decides all that happens. A broken promise throws.
//
// A call to the store blocks, so other events run inside it, before and after it takes effect.
class World {
 public:
  World(unsigned seed, Sabotage sabotage);

  // Returns every ID that was issued, in order, which is the same for the same seed.
  IdList run();

 private:
  class Store;

  // What a crash ends.
  struct Life {
    SegmentCache cache;

    bool is_listing = false;
    bool has_ended = false;
    int waiting = 0;
  };

  struct Node {
    std::shared_ptr<Marks> marks = std::make_shared<Marks>();
    std::shared_ptr<Life> life;
    std::map<std::string, std::int64_t> last_issued;
  };

  std::int64_t below(std::int64_t bound) { return static_cast<std::int64_t>(random_() % bound); }
  void step();
  void let_others_run();

  void restart(Node& node);
  void request(Node& node);
  void note_issued(Node& node, const std::string& tag, const Ids& ids, std::int64_t must_exceed);
  std::shared_ptr<RangeSource> open_source(const Node& node);
  void refill(Node& node);
  void list(Node& node);
  void pass(Duration time);
  void rewind();
  void settle();

  std::mt19937_64 random_;  // Without distributions, which differ between standard libraries.
  const Sabotage sabotage_;
  SegmentOptions options_;
  GuardEvents events_;
  Time now_ = Time() + 1h;
  std::array<Node, 3> nodes_;
  int depth_ = 0;
  bool has_faults_ = true;

  // The database.
  std::map<std::string, TagRow> rows_;
  Origin origin_ = 1;
  std::map<std::string, std::int64_t> highest_;  // Of max_id, before any rewind.
  std::vector<std::function<void()>> late_commits_;

  std::map<std::string, std::map<std::int64_t, std::int64_t>> issued_;  // By tag: first to last.
  IdList history_;
};

}  // namespace leafd::test
