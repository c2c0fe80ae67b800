#include "simulation/oracle.h"

namespace leafd::test {
namespace {

bool brings_new_table(Rewind kind) {
  return kind == Rewind::reload || kind == Rewind::promotion || kind == Rewind::proxied_promotion;
}

bool breaks_connections(Rewind kind) {
  return kind == Rewind::snapshot || kind == Rewind::failback;
}

}  // namespace

Oracle::Oracle(Defence defence, const SegmentOptions& options, int node_without_stamps,
               const FakeDatabase& database, Coverage& coverage)
    : defence_(defence),
      gap_(options.safety_gap),
      max_skew_us_(options.max_skew / 1us),
      node_without_stamps_(node_without_stamps),
      database_(database),
      coverage_(coverage) {}

// The conditions themselves: from which ID on this writer may repeat what was lost.
std::int64_t Oracle::first_excused(int writer, const Tag& tag) const {
  if (writer == no_node) return 0;
  const Knowledge& node = tag.nodes.at(writer);
  if (defence_ == Defence::clock_floor) {
    if (node.had_clocks_behind) return 0;
    const bool is_seen =
        brings_new_table(tag.kind) || breaks_connections(tag.kind) || node.is_above_counter;
    return is_seen ? int64_max : floor_time(database_.unix_us) - 1s / 1us;
  }
  const bool reads_stamps = defence_ == Defence::stamp && writer != node_without_stamps_;
  const bool is_seen =
      node.is_above_counter || (reads_stamps ? tag.has_mismatch : node.sees_new_origin);
  const bool is_within_gap = tag.lost <= std::max(tag.lowest_counter, node.mark_at_rewind) + gap_;
  return is_seen && is_within_gap ? int64_max : 0;
}

void Oracle::check_clocks(Tag& tag) {
  const std::int64_t clock = floor_time(database_.unix_us);
  if (clock >= tag.reserved) return;
  tag.was_clock_behind = tag.was_clock_behind || tag.counter < tag.reserved;
  for (int i = 0; i < simulated_nodes; ++i) {
    const Node& node = nodes_.at(i);
    const bool is_behind_too = clock + node.lead_us + max_skew_us_ < tag.reserved;
    const bool is_unforeseen = breaks_connections(tag.kind) && clock < node.unforeseen;
    if (is_behind_too || is_unforeseen) tag.nodes.at(i).had_clocks_behind = true;
  }
}

void Oracle::note_step(bool is_inside_call) {
  is_inside_call_ = is_inside_call;
  if (is_inside_call) return;
  for (auto& [name, tag] : tags_) {
    tag.counter_before_calls = tag.counter;
    for (Knowledge& node : tag.nodes) node.mark_before_calls = node.mark;
  }
}

void Oracle::note_rewind(Rewind kind, const std::string& name) {
  Tag& tag = tags_[name];
  const bool has_caught_up = std::min(tag.counter, floor_time(database_.unix_us)) >= tag.reserved;
  tag.counter = database_.contents.rows.at(name).max_id;
  tag.kind = kind;
  tag.lost = tag.reserved;
  tag.counter_before_calls = std::min(tag.counter_before_calls, tag.counter);
  tag.lowest_counter = is_inside_call_ ? tag.counter_before_calls : tag.counter;
  // A call that has checked the stamp already notices only a new table.
  tag.has_mismatch =
      database_.stamp(name).is_mismatch() && (brings_new_table(kind) || !is_inside_call_);
  tag.was_clock_behind = false;
  tag.is_counted = tag.counter >= tag.reserved;
  for (Knowledge& node : tag.nodes) {
    node.mark_at_rewind = node.mark_before_calls;
    // A floored lift that is under way waits only for what was issued before it was planned.
    node.is_above_counter =
        node.mark_at_rewind > tag.counter && !(defence_ == Defence::clock_floor && is_inside_call_);
    node.sees_new_origin =
        node.mark_at_rewind > 0 && !node.origins.contains(database_.table.origin);
    if (has_caught_up) node.had_clocks_behind = false;
  }
  check_clocks(tag);

  const bool is_recent =
      tag.highest_counter < tag.counter + gap_ && database_.stamp(name).renewal == tag.last_renewal;
  const bool costs_one_gap = defence_ == Defence::stamp && node_without_stamps_ == no_node &&
                             brings_new_table(kind) && tag.has_mismatch && is_recent;
  tag.one_gap_ends = costs_one_gap ? std::max(tag.highest_counter, tag.counter) + gap_ : int64_max;
  coverage_.single_gaps += costs_one_gap ? 1 : 0;
}

void Oracle::note_reservation(int writer, const std::string& name, const Range& range) {
  Tag& tag = tags_[name];
  const std::int64_t end = range.last() + 1;
  const std::int64_t first = std::max(range.first, first_excused(writer, tag));
  if (const std::int64_t lost = std::min(end, tag.reserved) - first; lost > 0)
    tag.excused.push_back({first, lost});
  if (first < tag.lost) tag.is_counted = true;
  tag.reserved = std::max(tag.reserved, end);
  tag.one_gap_ends = saturating_sum(tag.one_gap_ends, range.count);
  for (Node& node : nodes_) {
    if (node.has_missed_step) node.unforeseen = std::max(node.unforeseen, end);
  }
  note_write(writer, tag, end);
}

void Oracle::note_lift(int writer, const std::string& name, const FakeDatabase::Table& read) {
  Tag& tag = tags_[name];
  tag.last_renewal = std::max(tag.last_renewal, database_.stamp(name).renewal);
  if (read != database_.table) tag.one_gap_ends = int64_max;  // It was for an earlier restore.
  const std::int64_t counter = database_.contents.rows.at(name).max_id;
  if (counter != tag.counter) note_write(writer, tag, counter);
}

void Oracle::note_write(int writer, Tag& tag, std::int64_t counter) {
  tag.counter = counter;
  tag.highest_counter = std::max(tag.highest_counter, counter);
  for (int i = 0; i < simulated_nodes; ++i) {
    Knowledge& node = tag.nodes.at(i);
    if (i != writer && counter >= node.mark_at_rewind) node.is_above_counter = false;
  }
}

void Oracle::note_clock_steps(std::int64_t database_us, const PerNode& nodes_us) {
  for (int i = 0; i < simulated_nodes; ++i) {
    Node& node = nodes_.at(i);
    node.lead_us += nodes_us.at(i) - database_us;
    if (nodes_us.at(i) >= std::max<std::int64_t>(database_us, 0)) continue;
    ++node.clock_steps;
    node.has_missed_step = true;
    for (const auto& [name, tag] : tags_) node.unforeseen = std::max(node.unforeseen, tag.reserved);
  }
  for (auto& [name, tag] : tags_) check_clocks(tag);
}

void Oracle::note_call(int node) {
  for (auto& [name, tag] : tags_) tag.nodes.at(node).origins.insert(database_.table.origin);
}

void Oracle::note_answer(int node, std::int64_t clock_steps) {
  nodes_.at(node).has_missed_step = clock_steps != nodes_.at(node).clock_steps;
}

void Oracle::note_listed(int node, const TagRow& row) {
  std::int64_t& mark = tags_[row.name].nodes.at(node).mark;
  mark = std::max(mark, row.max_id);
}

void Oracle::note_grant(int node, const std::string& name, const Range& range) {
  Tag& tag = tags_[name];
  Knowledge& knowledge = tag.nodes.at(node);
  knowledge.mark = std::max(knowledge.mark, range.last() + 1);
  // Otherwise the node's other threads may have talked to other servers meanwhile.
  if (!is_inside_call_) knowledge.origins = {database_.table.origin};

  if (range.first < tag.lost || std::exchange(tag.is_counted, true)) return;
  if (first_excused(node, tag) < tag.lost) return;
  ++coverage_.survived[tag.kind];
  coverage_.survived_without_state += knowledge.mark_at_rewind == 0 ? 1 : 0;
  coverage_.survived_clock_behind += tag.was_clock_behind ? 1 : 0;
}

void Oracle::note_state_lost(int node) {
  for (auto& [name, tag] : tags_) {
    Knowledge& knowledge = tag.nodes.at(node);
    knowledge = {.origins = {}, .had_clocks_behind = knowledge.had_clocks_behind};
  }
}

bool Oracle::excuses(const std::string& name, const Range& range) const {
  const std::vector<Range>& excused = tags_.at(name).excused;
  return std::any_of(excused.begin(), excused.end(), [&](const Range& lost) {
    return lost.first <= range.first && range.first <= lost.last();
  });
}

}  // namespace leafd::test
