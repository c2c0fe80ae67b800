#include "simulation/fake_store.h"

namespace leafd::test {

Result<TagReading> FakeStore::list() {
  guard::Stamps stamps;
  std::vector<TagRow> rows;
  TRY(link_.read({[&] { stamps = link_.database.contents.stamps[guard::Kind::tag]; },
                  [&] {
                    for (const auto& [tag, row] : link_.database.contents.rows)
                      rows.emplace_back(row).stamp = stamps[tag];
                  }}));
  return TagReading{rows, view()};
}

Result<TagReading> FakeStore::find(std::span<const std::string> tags) {
  TagReading reading = TRY(FakeStore::list());
  std::erase_if(reading.rows,
                [&](const TagRow& row) { return std::ranges::count(tags, row.name) == 0; });
  return reading;
}

Status FakeStore::add(const TagRow& row) {
  return link_.write([this, row] {
    if (link_.database.add(row)) link_.network.note_added(row.name);
  });
}

Result<Reserved> FakeStore::reserve(std::span<const Claim> claims) {
  const auto ranges = std::make_shared<std::vector<Result<std::optional<Range>>>>();
  TRY(link_.write([this, ranges, all = std::vector(claims.begin(), claims.end())] {
    for (const Claim& claim : all) {
      if (link_.network.is_locked()) {
        ranges->emplace_back(Error{ErrorCode::row_locked, "the row is locked"});
        continue;
      }
      const std::optional<Range> range = link_.database.reserve(claim);
      if (range) link_.network.note_reserved(claim.tag, *range);
      ranges->emplace_back(range);
    }
  }));
  return Reserved{*ranges, view()};
}

Result<std::vector<Status>> FakeStore::lift(std::span<const Lift> lifts) {
  const auto outcomes = std::make_shared<std::vector<Status>>();
  TRY(link_.write([this, outcomes, all = std::vector(lifts.begin(), lifts.end())] {
    for (const Lift& lift : all) {
      Status& outcome = outcomes->emplace_back();
      if (link_.network.is_locked()) outcome = Error{ErrorCode::row_locked, "the row is locked"};
      if (outcome && link_.database.lift(lift)) link_.network.note_lifted(lift);
    }
  }));
  return *outcomes;
}

Result<guard::Reading> FakeRecords::read() {
  guard::Reading store;
  TRY(link_.read({[&] { store = link_.database.reading(); }}));
  return store;
}

Status FakeRecords::read_same_server(const FakeLink::Statement& statement) {
  const guard::Answer before = link_.answer;
  const Status status = link_.read({statement});
  const guard::Answer after = std::exchange(link_.answer, before);
  if (status && after.server == before.server && after.connection == before.connection) return {};
  return Error{ErrorCode::store_unavailable, "the connection is lost"};
}

Status FakeRecords::write_origin(const guard::Origin& origin) {
  return link_.write_to_same_server([this, origin] {
    std::optional<guard::Origin>& stored = link_.database.contents.origin;
    if ((stored ? stored->revision : 0) != origin.revision - 1) return;
    const bool closes = (!stored || stored->open) && !origin.open;
    stored = origin;
    if (closes) link_.network.note_closure();
  });
}

Status FakeRecords::write_heartbeat(const guard::Heartbeat& heartbeat) {
  return link_.write_to_same_server([this, heartbeat] {
    guard::Heartbeat& stored = link_.database.contents.nodes[heartbeat.presence.node];
    if (stored.presence.sequence > heartbeat.presence.sequence) return;
    stored = heartbeat;
    link_.network.note_heartbeat(heartbeat);
  });
}

Status FakeRecords::delete_nodes(std::span<const std::string> nodes) {
  return link_.write_to_same_server([this, all = std::vector(nodes.begin(), nodes.end())] {
    for (const std::string& node : all) link_.database.contents.nodes.erase(node);
  });
}

Result<guard::Stamps> FakeRecords::read_stamps(guard::Kind kind) {
  guard::Stamps stamps;
  TRY(read_same_server([&] { stamps = link_.database.contents.stamps[kind]; }));
  return stamps;
}

Status FakeRecords::write_stamps(guard::Kind kind, const guard::Stamps& stamps) {
  if (stamps.empty()) return {};
  return link_.write_to_same_server([this, kind, stamps] {
    for (const auto& [name, stamp] : stamps) link_.database.write_stamp(kind, name, stamp);
  });
}

Result<guard::Counters> FakeRecords::read_serials() {
  guard::Counters counters;
  TRY(read_same_server([&] {
    for (const auto& [name, row] : link_.database.contents.serials) counters[name] = row.last;
  }));
  return counters;
}

guard::TagTable FakeRecords::tag_table() {
  const auto read_tags = [this]() -> Result<guard::Counters> {
    guard::Counters counters;
    TRY(read_same_server([&] {
      for (const auto& [tag, row] : link_.database.contents.rows) counters[tag] = row.max_id;
    }));
    return counters;
  };
  const auto put_back = [this](const std::string& tag, const guard::Mark& mark) {
    return link_.write_to_same_server(
        [this, row = TagRow{tag, std::max<std::int64_t>(mark.highest - 1, 1), mark.step}] {
          if (link_.database.add(row)) link_.network.note_added(row.name);
        });
  };
  return {read_tags, put_back};
}

Result<serial::Reading> FakeSerialTables::read(const std::string& name,
                                               const serial::Keys& /*keys*/) {
  const auto& serials = link_.database.contents.serials;
  serial::Reading reading;
  TRY(link_.read({[&] { reading.stamp = link_.database.stamp(guard::Kind::serial, name); },
                  [&] {
                    if (serials.contains(name)) reading.counter = serials.at(name);
                  }}));
  reading.answer = link_.answer;
  reading.unix_ms = link_.answered_us / 1000;
  return reading;
}

Status FakeSerialTables::amend(const std::string& name, const serial::Reading& basis,
                               const serial::CounterRow& counter,
                               const std::optional<guard::Stamp>& stamp) {
  return link_.write_to_same_server([&database = link_.database, name, basis, counter, stamp] {
    const auto [row, is_new] = database.contents.serials.try_emplace(name, counter);
    if (!is_new && (!basis.counter || basis.counter->lost_in != row->second.lost_in)) return;
    row->second = {counter.format, std::max(row->second.last, counter.last), counter.lost_in};
    if (stamp) database.write_stamp(guard::Kind::serial, name, *stamp);
  });
}

Result<serial::SeriesRows> FakeSerialTables::take(const serial::Order& order) {
  const auto taken = std::make_shared<serial::SeriesRows>();
  TRY(link_.write_to_same_server([&database = link_.database, taken, name = order.name,
                                  basis = order.basis, draw = order.draws.at({})] {
    FakeDatabase::Contents& contents = database.contents;
    const auto row = contents.serials.find(name);
    if (row == contents.serials.end() || !basis.counter || row->second.last < basis.counter->last ||
        row->second.last < database.stamp(guard::Kind::serial, name).highest ||
        contents.counters_copy != basis.answer.copy ||
        (contents.origin ? contents.origin->phase() : 0) != basis.answer.phase)
      return;
    row->second.last = std::max(row->second.last, draw.floor) + draw.count;
    taken->last = taken->counters[{}] = row->second.last;
    database.write_stamp(guard::Kind::serial, name, {.highest = row->second.last});
  }));
  return *taken;
}

Status FakeRegistry::enrol(const std::string& layout) {
  return link_.write([this, layout] { link_.database.contents.workers.layout = layout; });
}

Result<snowflake::Roster> FakeRegistry::read() {
  snowflake::Roster roster;
  TRY(link_.read({[&] { roster = link_.database.contents.workers; }}));
  roster.clock_ms = link_.answered_us / 1000;
  roster.answer = link_.answer;
  return roster;
}

Result<bool> FakeRegistry::replace(std::int64_t worker,
                                   const std::optional<snowflake::WorkerRow>& old,
                                   const snowflake::WorkerRow& row) {
  const auto is_written = std::make_shared<bool>();
  TRY(link_.write([&rows = link_.database.contents.workers.rows, is_written, worker, old, row] {
    const auto found = rows.find(worker);
    *is_written = found == rows.end() ? !old
                                      : old && found->second.token == old->token &&
                                            found->second.ceiling_ms == old->ceiling_ms;
    if (*is_written) rows[worker] = row;
  }));
  return *is_written;
}

}  // namespace leafd::test
