#include "simulation/world.h"

#include "simulation/fake_store.h"

namespace leafd::test {

World::World(unsigned seed, Defence defence, Sabotage sabotage, Coverage& coverage)
    : random_(seed),
      defence_(defence),
      sabotage_(sabotage),
      coverage_(coverage),
      options_(choose_options()),
      node_without_stamps_(defence == Defence::stamp && one_in(5) ? 0 : no_node),
      has_stamps_(defence == Defence::stamp || (defence == Defence::clock_floor && one_in(2))),
      has_leaf_(defence != Defence::clock_floor && one_in(4)),
      scale_(defence == Defence::clock_floor ? 1 + below(30'000) : 1),
      oracle_(defence, options_, node_without_stamps_, database_, coverage) {
  if (one_in(4)) {
    id_limit_ = defence == Defence::clock_floor ? floor_time(database_.unix_us) + below(30'000'000)
                                                : below(5 * options_.safety_gap);
  }
  add_missing_tags();
  backups_.push_back(database_.contents);
  for (int node = 0; node < simulated_nodes; ++node) restart(node);
}

void World::expect(bool holds, const char* promise) {
  if (!holds) throw std::runtime_error(promise);
}

void World::expect_new(Spans& spans, const Range& range) {
  const auto after = spans.upper_bound(range.last());
  expect(after == spans.begin() || std::prev(after)->second < range.first, "no duplicate");
  spans[range.first] = range.last();
}

SegmentOptions World::choose_options() {
  SegmentOptions options{.adaptive = !one_in(4), .prefetch = !one_in(8)};
  if (defence_ == Defence::clock_floor) {
    options.safety_gap = 0;
    options.clock_floor = one_in(2) && sabotage_ != Sabotage::no_floor;
    options.max_skew = one_in(2) ? 1000ms : 100ms;
  } else {
    options.max_step = 100;
    options.safety_gap = one_in(3) ? 100 : 10'000;
  }
  return options;
}

TagRow World::new_row(const std::string& tag) {
  TagRow row{tag, 1, scale_ * (1 + below(20))};
  if (tag == "strict") row.options.strict_order = sabotage_ != Sabotage::ignore_strict_order;
  if (tag == "loose") row.options.id_limit = id_limit_;
  // The setting would pass over a tag once the clock has reached its limit.
  const bool needs_option = !options_.clock_floor || row.options.id_limit;
  if (defence_ == Defence::clock_floor && needs_option)
    row.options.clock_floor = sabotage_ != Sabotage::no_floor;
  return row;
}

const std::string& World::any_tag() {
  return simulated_tags.at(below(std::ssize(simulated_tags)));
}

std::vector<Range> World::run() {
  while (steps_ < 320) step();
  settle();
  return history_;
}

void World::step() {
  ++steps_;
  oracle_.note_step(/*is_inside_call=*/depth_ > 0);
  Node& node = nodes_.at(below(simulated_nodes));
  const std::int64_t roll = below(100);
  if (roll < 28) return request(node, one_in(5) ? 1 + below(40 * scale_) : 1);
  if (roll < 68) return refill(node);
  if (roll < 75) return list(node);
  if (roll < 92) return pass(below(one_in(4) ? 2000 : 100) * 1ms);
  fault();
}

void World::let_others_run() {
  pass((1 + below(200)) * 1us);
  if (!has_faults_ || depth_ == 3 || !one_in(5)) return;
  ++depth_;
  for (std::int64_t steps = 1 + below(one_in(8) ? 20 : 3); steps > 0; --steps) step();
  --depth_;
}

void World::pass(Duration time) {
  now_ += time;
  database_.pass(time);
  if (database_.settles_in < 200ms) finish_loading();
  for (const Node& node : nodes_) node.life->cache.ring_alarms(now_);
}

std::shared_ptr<Protection> World::protect(int node, const MarkTable& disk) {
  const auto marks = std::make_shared<Marks>();
  for (const auto& [tag, mark] : disk) {
    marks->vouch(tag, mark.max_id, mark.origin, mark.renewal);
    marks->set_floored(tag, mark.is_floored);
  }
  const auto clock = [this, node] { return database_.unix_us + leads_us_.at(node); };
  return std::make_shared<Protection>(options_, marks, events_, clock);
}

void World::restart(int index) {
  Node& node = nodes_.at(index);
  if (node.life) node.life->has_ended = true;
  node.life = std::make_shared<Life>(index, options_, protect(index, node.disk));
  connect(*node.life, node.life->lister);
  for (Thread& worker : node.life->workers) connect(*node.life, worker);
}

void World::request(Node& node, std::int64_t count) {
  const std::string& tag = any_tag();
  const Spans& issued = issued_[tag];
  const std::int64_t must_exceed = tag == "strict" && !issued.empty() ? issued.rbegin()->second : 0;
  Life& life = *node.life;
  ++life.waiting;
  const auto done = [this, &node, &life, &tag, count, must_exceed](const Result<Ids>& ids) {
    --life.waiting;
    if (!ids) {
      const bool is_at_limit = tag == "loose" && id_limit_ && !is_outage(ids.error());
      return expect(has_faults_ || is_at_limit, "a healthy store fails no request");
    }
    std::int64_t total = 0;
    for (const Range& range : *ids) {
      expect(tag != "loose" || range.last() <= id_limit_.value_or(int64_max), "id_limit holds");
      note_issued(node, tag, range, must_exceed);
      total += range.count;
    }
    expect(total == count, "all or none");
  };
  life.cache.draw(tag, count, done, now_);
}

void World::note_issued(Node& node, const std::string& tag, const Range& range,
                        std::int64_t must_exceed) {
  history_.push_back(range);
  if (oracle_.excuses(tag, range)) {
    ++coverage_.excused_ranges;
    return;
  }
  ++coverage_.checked_ranges;
  expect_new(issued_[tag], range);
  // Without a defence, order would break first and hide the duplicates that follow.
  if (sabotage_ == Sabotage::none || sabotage_ == Sabotage::ignore_strict_order) {
    expect(range.first > node.last_issued[tag], "IDs rise on a node");
    expect(range.first > must_exceed, "strict order");
  }
  node.last_issued[tag] = range.last();
}

void World::refill(Node& node) {
  const std::shared_ptr<Life> life = node.life;
  Thread& worker = life->workers.at(below(std::ssize(life->workers)));
  if (worker.is_busy) return;
  const std::vector<Refill> refills = life->cache.begin_refills(now_);
  if (refills.empty()) return;
  if (sabotage_ == Sabotage::no_guard) {
    life->protection = protect(life->node, {});
    connect(*life, worker);
  }

  worker.is_busy = true;
  const std::vector<Result<Grant>> grants = worker.source->refill(refills);
  worker.is_busy = false;
  if (life->has_ended) return;
  for (std::size_t i = 0; i < refills.size(); ++i) {
    if (grants[i] && grants[i]->range.count > 0) note_grant(node, refills[i].tag, grants[i]->range);
    life->cache.finish_refill(refills[i], grants[i], now_);
  }
}

void World::note_grant(Node& node, const std::string& tag, const Range& range) {
  node.disk = node.life->protection->marks->all();  // As after a listing, the guard has saved them.
  oracle_.note_grant(node.life->node, tag, range);
  // Callers might have drawn any of these IDs, so it is no defence that they did not.
  if (!oracle_.excuses(tag, range)) expect_new(granted_[tag], range);
}

void World::list(Node& node) {
  const std::shared_ptr<Life> life = node.life;
  if (std::exchange(life->lister.is_busy, true)) return;
  const Time began = now_;
  bool raises_marks = false;
  const Result<std::vector<TagRow>> rows = list_through(life->lister, raises_marks);
  life->lister.is_busy = false;
  if (life->has_ended) return;
  if (rows) {
    node.disk = life->protection->marks->all();
    for (const TagRow& row : *rows) {
      if (raises_marks) oracle_.note_listed(life->node, row);
    }
  }
  life->cache.finish_listing(rows, began);
}

// Every request must end, and once the faults stop, new ones must succeed.
void World::settle() {
  pass(options_.wait);
  for (const Node& node : nodes_) expect(node.life->waiting == 0, "a request ends by its deadline");
  has_faults_ = false;
  add_missing_tags();
  set_clocks_right();
  pass(1h);  // The clocks may have been ahead.
  for (Node& node : nodes_) {
    for (int i = 0; i < 5; ++i) request(node, 1 + below(40));
    while (node.life->waiting > 0) {
      refill(node);
      pass(20ms);
    }
  }
}

}  // namespace leafd::test
