#include "simulation/world.h"

#include <fmt/core.h>

namespace leafd::test {
namespace {

const std::array<std::string, 2> simulated_tags{"loose", "strict"};
constexpr std::int64_t simulated_limit = 60'000;

void expect(bool holds, const std::string& promise) {
  if (!holds) throw std::runtime_error(promise);
}

}  // namespace

class World::Store final : public RangeStore {
 public:
  explicit Store(World& world) : world_(world) {}

  Status ping() override { return {}; }
  Status create(const std::string& /*tag*/, std::int64_t /*step*/) override { return {}; }
  Origin origin() const override { return origin_; }

  Result<std::vector<TagRow>> list() override {
    return call([&world = world_] {
      return std::vector{world.rows_["loose"], world.rows_["strict"]};
    });
  }

  Result<std::optional<TagRow>> find(const std::string& tag) override {
    return call([&world = world_, tag] { return std::optional(world.rows_[tag]); });
  }

  Result<std::optional<Range>> reserve_from(const std::string& tag, std::int64_t count,
                                            std::int64_t floor) override {
    const Range hoped_for{.first = std::max(floor, world_.rows_[tag].max_id), .count = count};
    auto range = call([&world = world_, tag, count, floor]() -> std::optional<Range> {
      std::int64_t& max_id = world.rows_[tag].max_id;
      if (max_id < floor) return std::nullopt;
      return Range{.first = std::exchange(max_id, max_id + count), .count = count};
    });
    if (!range && world_.sabotage_ == Sabotage::serve_unconfirmed) return std::optional(hoped_for);
    return range;
  }

  Status lift(const std::string& tag, std::int64_t floor, std::int64_t /*gap*/) override {
    return call([&world = world_, tag, floor] {
      world.rows_[tag].max_id = std::max(world.rows_[tag].max_id, floor);
      return std::monostate();
    });
  }

 private:
  template <typename Effect>
  Result<std::invoke_result_t<Effect>> call(Effect effect) {
    enum { lost_request, lost_reply, late_commit };
    const Error timeout{ErrorCode::store_unavailable, "timeout"};
    const std::int64_t fate = world_.has_faults_ ? world_.below(30) : -1;
    world_.let_others_run();
    if (fate == late_commit) world_.late_commits_.emplace_back(effect);
    if (fate == late_commit || fate == lost_request) return timeout;

    const Origin origin = world_.origin_;
    auto answer = effect();
    world_.let_others_run();
    if (fate == lost_reply) return timeout;
    origin_ = origin;
    return answer;
  }

  World& world_;
  Origin origin_ = no_origin;
};

World::World(unsigned seed, Sabotage sabotage) : random_(seed), sabotage_(sabotage) {
  options_.adaptive = below(4) > 0;
  options_.prefetch = below(8) > 0;
  options_.max_step = 100;
  options_.safety_gap = 10'000;
  for (const std::string& tag : simulated_tags) rows_[tag] = {tag, 1, 1 + below(20)};
  rows_["strict"].options.strict_order = sabotage != Sabotage::ignore_strict_order;
  rows_["loose"].options.id_limit = simulated_limit;
  for (Node& node : nodes_) restart(node);
}

IdList World::run() {
  for (int i = 0; i < 200; ++i) step();
  settle();
  return history_;
}

void World::step() {
  Node& node = nodes_.at(below(std::ssize(nodes_)));
  const std::int64_t roll = below(100);
  if (roll < 35) return request(node);
  if (roll < 65) return refill(node);
  if (roll < 73) return list(node);
  if (roll < 88) return pass(below(10) == 0 ? below(3000) * 1ms : below(50) * 1ms);
  if (roll < 90) return restart(node);
  if (roll < 95) return rewind();
  if (roll < 96) rows_["loose"].step = 1 + below(20);
  for (const auto& commit : std::exchange(late_commits_, {})) commit();
}

void World::let_others_run() {
  if (!has_faults_ || depth_ == 3) return;
  ++depth_;
  for (std::int64_t steps = below(3); steps > 0; --steps) step();
  --depth_;
}

void World::restart(Node& node) {
  if (node.life) node.life->has_ended = true;
  node.life = std::make_shared<Life>(Life{SegmentCache(options_)});
}

void World::request(Node& node) {
  const std::string& tag = simulated_tags.at(below(2));
  const std::int64_t count = below(5) == 0 ? 1 + below(40) : 1;
  const auto& issued = issued_[tag];
  const std::int64_t must_exceed = tag == "strict" && !issued.empty() ? issued.rbegin()->second : 0;
  Life& life = *node.life;
  ++life.waiting;
  life.cache.draw(
      tag, count,
      [this, &node, &life, &tag, count, must_exceed](const Result<Ids>& ids) {
        --life.waiting;
        expect(ids || has_faults_ || ids.failed_with(ErrorCode::exhausted),
               "a healthy store fails no request");
        if (!ids) return;
        const std::size_t before = history_.size();
        note_issued(node, tag, *ids, must_exceed);
        expect(history_.size() - before == static_cast<std::size_t>(count), "all or none");
      },
      now_);
}

void World::note_issued(Node& node, const std::string& tag, const Ids& ids,
                        std::int64_t must_exceed) {
  auto& issued = issued_[tag];
  for (const Range& range : ids) {
    const auto after = issued.upper_bound(range.last());
    expect(after == issued.begin() || std::prev(after)->second < range.first, "no duplicate");
    // Without the guard, order would break first and hide the duplicates that follow.
    if (sabotage_ == Sabotage::none || sabotage_ == Sabotage::ignore_strict_order) {
      expect(range.first > node.last_issued[tag], "IDs rise on a node");
      expect(range.first > must_exceed, "strict order");
    }
    expect(tag != "loose" || range.last() <= simulated_limit, "id_limit holds");
    issued[range.first] = node.last_issued[tag] = range.last();
    append(range, history_);
  }
}

// As a thread of the daemon has: its own store, and the node's marks.
std::shared_ptr<RangeSource> World::open_source(const Node& node) {
  const RangeStoreFactory open = [this] { return std::make_shared<Store>(*this); };
  if (sabotage_ == Sabotage::no_guard) return open();
  return with_guard(open, node.marks, options_.safety_gap, events_)();
}

void World::refill(Node& node) {
  const std::shared_ptr<Life> life = node.life;
  const std::optional<Refill> refill = life->cache.begin_refill(now_);
  if (!refill) return;
  const Result<Grant> grant = run_refill(*refill, *open_source(node), options_);
  if (!life->has_ended) life->cache.finish_refill(*refill, grant, now_);
}

void World::list(Node& node) {
  const std::shared_ptr<Life> life = node.life;
  if (std::exchange(life->is_listing, true)) return;
  const Time began = now_;
  const Result<std::vector<TagRow>> rows = open_source(node)->list();
  life->is_listing = false;
  if (life->has_ended) return;
  if (rows) life->cache.note_rows(*rows, began);
  life->cache.finish_listing(rows ? Status() : rows.error(), began);
}

void World::pass(Duration time) {
  now_ += time;
  for (const Node& node : nodes_) node.life->cache.ring_alarms(now_);
}

// Loses commits, but only in the ways that docs/guarantees.md says the guard catches.
void World::rewind() {
  const bool is_failover = below(2) == 0;
  std::map<std::string, TagRow> rewound = rows_;
  for (auto& [tag, row] : rewound) {
    highest_[tag] = std::max(highest_[tag], row.max_id);
    std::int64_t lowest_mark = int64_max;
    for (Node& node : nodes_) lowest_mark = std::min(lowest_mark, node.last_issued[tag]);
    if (lowest_mark == 0 || highest_[tag] - lowest_mark > options_.safety_gap) return;
    row.max_id = 1 + below(is_failover ? row.max_id : lowest_mark);
    if (is_failover && below(2) == 0)
      row.max_id = std::max(row.max_id, rows_[tag].max_id - below(50));
  }
  rows_ = rewound;
  if (is_failover) ++origin_;
  late_commits_.clear();
}

// Every request must end, and once the faults stop, new ones must succeed.
void World::settle() {
  pass(options_.wait);
  has_faults_ = false;
  pass(1s);
  for (Node& node : nodes_) {
    expect(node.life->waiting == 0, "a request ends by its deadline");
    for (int i = 0; i < 5; ++i) request(node);
    for (int i = 0; i < 20; ++i) refill(node);
    expect(node.life->waiting == 0, "a healthy store answers every request");
  }
}

}  // namespace leafd::test
