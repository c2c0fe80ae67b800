// What people and other programs do to the simulated database and to the clocks.

#include "simulation/fake_store.h"
#include "simulation/world.h"
#include "support/checks.h"

namespace leafd::test {

World::Backup World::back_up() const {
  Backup backup{database.contents, now_};
  backup.contents.rows.insert(database.loading.begin(), database.loading.end());
  return backup;
}

void World::rewind(Rewind kind, const Backup& backup) {
  const auto server = [this] { return std::pair(database.restarts, database.contents.server); };
  const auto before = server();
  database.rewind(kind, backup.contents);
  trace("rewind of kind {} to {} ms, phase {}", static_cast<int>(kind),
        backup.taken_at.time_since_epoch() / 1ms,
        database.contents.origin.value_or(guard::Origin()).phase());
  if (server() != before) late_commits.clear();
  oracle_.note_rewind(kind, backup.taken_at, is_inside_call);
  for (const std::string& tag : simulated_tags)
    floor_oracle_.note_rewind(kind, tag, is_inside_call);
  if (kind != Rewind::reload) return;
  for (const std::string& tag : simulated_tags) {
    if (one_in(2)) database.loading.insert(database.contents.rows.extract(tag));
  }
}

void World::note_added(const std::string& tag) {
  trace("{} is added at {}", tag, database.counter(guard::Kind::tag, tag));
  oracle_.note_added(tag, is_inside_call);
  floor_oracle_.note_rewind(Rewind::deletion, tag, is_inside_call);
}

void World::add_missing_tags() {
  for (const std::string& tag : simulated_tags) {
    if (database.add({tag, first_id, scale * (1 + below(20))})) note_added(tag);
  }
}

// The tag starts over far below its former IDs, so that the new ones can be told from those.
void World::reset_tag(const std::string& tag) {
  if (!database.contents.rows.contains(tag) || !database.contents.origin) return;
  std::int64_t& max_id = database.contents.rows.at(tag).max_id;
  const std::int64_t end = first_id - 1'000'000'000 * resets_++;
  trace("{} is reset", tag);
  oracle_.note_reset(tag, end);
  max_id = end - 1'000'000'000;
  guard::Stamp stamp = guard::stamp_for_resuming(database.stamp(guard::Kind::tag, tag), max_id,
                                                 *database.contents.origin);
  ++stamp.generation;
  database.write_stamp(guard::Kind::tag, tag, stamp);
  for (Node& node : nodes_) node.last_issued.erase(tag);
}

// Leaf has no marks, knows of no stamps, and takes a step from wherever the counter stands.
void World::run_leaf() {
  const std::string& tag = any_tag();
  if (!database.contents.rows.contains(tag)) return;
  std::int64_t& max_id = database.contents.rows.at(tag).max_id;
  const Range range{max_id, 1 + below(20)};
  max_id += range.count;
  trace("Leaf reserves {} of {} from {}", range.count, tag, range.first);
  oracle_.note_leaf(tag, range);
  note_issued(no_node, tag, range, 0);
}

// The operator knows from the application's own records how far the tags had got.
void World::recover_break() {
  FakeNetwork direct;
  FakeRecords records({database, direct});
  const guard::Reading store = must(records.read());
  if (!store.origin || !store.origin->open || !database.is_origin_current()) return;
  std::int64_t skip = 0;
  for (const std::string& tag : simulated_tags) {
    const std::int64_t stamped = database.stamp(guard::Kind::tag, tag).highest;
    skip = std::max(skip, oracle_.end_of(tag) - (stamped > 0 ? stamped : first_id));
  }
  const guard::Evidence evidence = guard::weigh_evidence(store);
  must(guard::write_closure(records,
                            evidence.has_witness ? guard::close_by_witness(store, evidence)
                                                 : guard::close_with_skip(store, evidence, skip),
                            {simulated_serial}));
  oracle_.note_closure(/*is_by_operator=*/!evidence.has_witness);
  ++coverage.events["recover"];
}

void World::answer_calls_for_help() {
  if (asks_for_help.empty() || database.is_down || database.settles_in > 0s) return;
  recover_break();
  const guard::Origin origin = database.contents.origin.value_or(guard::Origin());
  for (const std::string& name : std::exchange(asks_for_help, {})) {
    trace("the operator attends to {}", name);
    if (name == simulated_serial) {
      FakeNetwork direct;
      serial::CounterContext context;
      context.tables = std::make_unique<FakeSerialTables>(FakeLink(database, direct));
      context.unix_ms = [this] { return database.now_ms(); };
      const std::int64_t last_issued = std::max<std::int64_t>(oracle_.end_of(name) - 1, 0);
      must(serial::SerialCounter(name, format_, context)
               .resume({.last_issued = {format_.to_text(last_issued)}}, origin));
      ++coverage.events["resume"];
    } else if (const guard::Stamp stamp = database.stamp(guard::Kind::tag, name);
               stamp.is_stopped()) {
      const std::int64_t to = std::max(oracle_.end_of(name), stamp.highest);
      database.lift({name, to, 0, guard::stamp_for_resuming(stamp, to, origin)});
    }
  }
  after_commit();
}

void World::step_clocks(std::int64_t database_us, const PerNode& nodes_us) {
  database.unix_us += database_us;
  for (int i = 0; i < simulated_nodes; ++i) leads_us_.at(i) += nodes_us.at(i) - database_us;
  floor_oracle_.note_clock_steps(database_us, nodes_us);
}

// They all agree then, on the time of the first node.
void World::set_clocks_right() {
  const std::int64_t lead_us = leads_us_.front();
  step_clocks(lead_us, {0, lead_us - leads_us_.at(1), lead_us - leads_us_.at(2)});
}

}  // namespace leafd::test
