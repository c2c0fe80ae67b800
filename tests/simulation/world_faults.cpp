// What befalls the simulated database, the clocks and the state directories. Nothing here asks
// whether the nodes can cope: the oracle judges that afterwards.

#include "simulation/world.h"

namespace leafd::test {

void World::fault() {
  const auto node = static_cast<int>(below(simulated_nodes));
  const std::int64_t roll = below(100);
  if (roll < 25) return rewind();
  if (roll < 32) return restart(node);
  if (roll < 42) {
    nodes_.at(node).disk.clear();
    oracle_.note_state_lost(node);
    return restart(node);
  }
  if (roll < 46) {
    finish_loading();
    database_.contents.rows.erase(any_tag());
    if (one_in(2)) add_missing_tags();
  } else if (roll < 52) {
    PerNode nodes_us{};
    std::int64_t database_us = any_clock_step();
    if (one_in(2)) std::swap(database_us, nodes_us.at(node));
    step_clock(database_us, nodes_us);
  } else if (roll < 64) {
    set_clocks_right();
    add_missing_tags();
  } else if (roll < 76) {
    run_leaf();
  } else if (roll < 86) {
    recover();
  } else if (roll < 89) {
    const auto row = database_.contents.rows.find("loose");
    if (row != database_.contents.rows.end()) row->second.step = new_row("loose").step;
  } else {
    for (const auto& late_commit : std::exchange(late_commits_, {})) late_commit();
  }
}

void World::rewind() {
  finish_loading();
  const auto kind = static_cast<Rewind>(below(static_cast<int>(Rewind::deletion)));
  // Any state that the database has ever been in, though more often a recent one.
  const std::int64_t count = std::ssize(backups_);
  const std::int64_t age = below(one_in(4) ? count : std::min<std::int64_t>(count, 8));
  const std::int64_t restarts = database_.restarts;
  database_.rewind(kind, backups_.at(count - 1 - age));
  if (database_.restarts != restarts) late_commits_.clear();
  for (const auto& [tag, row] : database_.contents.rows) oracle_.note_rewind(kind, tag);

  if (one_in(3)) {
    const std::int64_t step_us = any_clock_step();
    const std::int64_t nodes_us = one_in(4) ? step_us : 0;
    step_clock(step_us, {nodes_us, nodes_us, nodes_us});
  }
  if (kind != Rewind::reload) return;
  loading_ = database_.contents;
  std::erase_if(database_.contents.rows, [this](const auto& /*row*/) { return one_in(2); });
  std::erase_if(database_.contents.stamps, [this](const auto& /*stamp*/) { return one_in(2); });
}

void World::finish_loading() {
  if (!loading_) return;
  database_.contents.rows.merge(loading_->rows);
  database_.contents.stamps.merge(loading_->stamps);
  loading_.reset();
}

void World::add_missing_tags() {
  finish_loading();
  for (const std::string& tag : simulated_tags) {
    if (database_.contents.rows.contains(tag)) continue;
    database_.contents.rows[tag] = new_row(tag);
    if (one_in(2)) database_.contents.stamps.erase(tag);
    oracle_.note_rewind(Rewind::deletion, tag);
  }
}

// Most steps stay within the allowed skew, since a larger one only stops the floored tags.
std::int64_t World::any_clock_step() {
  std::int64_t most = options_.max_skew / 1us;
  if (one_in(4)) most *= one_in(4) ? 100 : 3;
  return below(2 * most) - most;
}

void World::step_clock(std::int64_t database_us, const PerNode& nodes_us) {
  database_.unix_us += database_us;
  for (int i = 0; i < simulated_nodes; ++i) leads_us_.at(i) += nodes_us.at(i) - database_us;
  oracle_.note_clock_steps(database_us, nodes_us);
}

// They all agree then, on the time of the first node.
void World::set_clocks_right() {
  const std::int64_t lead_us = leads_us_.front();
  step_clock(lead_us, {0, lead_us - leads_us_.at(1), lead_us - leads_us_.at(2)});
}

// Leaf has no marks, reads no stamps, and takes a step from wherever the counter stands.
void World::run_leaf() {
  if (!has_leaf_) return;
  const std::string& tag = any_tag();
  const std::optional<Range> range = commit(no_node, Claim{tag, 1 + below(20)});
  Node leaf;
  if (range) note_issued(leaf, tag, *range, 0);
}

// An operator raises the counters above all that was reserved. Otherwise one loss that nothing
// could catch would leave little to check in the rest of the history.
void World::recover() {
  if (defence_ == Defence::clock_floor) return;
  for (const std::string& tag : simulated_tags)
    commit(no_node, Lift{.tag = tag, .to = oracle_.reserved(tag)}, database_.table);
}

}  // namespace leafd::test
