// What every RecordStore promises, together with the stamps that its counters' store writes.

#include <random>

#include "stores/mysql/backend.h"
#include "stores/redis/backend.h"
#include "support/catch.h"
#include "support/redis_server.h"
#include "support/sql_server.h"
#include "support/stores.h"

namespace leafd::test {
namespace {

void check_origin(guard::RecordStore& records) {
  CHECK_FALSE(must(records.read()).origin);
  for (const auto& [revision, epoch] : {std::pair(1, 5), {1, 6}, {3, 7}, {2, 8}, {2, 9}})
    must(records.write_origin({.revision = revision, .epoch = epoch}));
  CHECK(must(must(records.read()).origin).epoch == 8);
}

void check_heartbeats(guard::RecordStore& records) {
  for (const auto& [sequence, address] :
       {std::pair(9, "a"), {10, "b"}, {10, hostile_tag.c_str()}, {9, "d"}})
    must(records.write_heartbeat({{.node = "one", .sequence = sequence, .address = address}}));
  must(records.write_heartbeat({{.node = "two", .sequence = 1}}));
  must(records.delete_nodes(Args{"two"}));
  const std::vector<guard::Heartbeat> nodes = must(records.read()).nodes;
  REQUIRE(nodes.size() == 1);
  CHECK(nodes.front().presence.address == hostile_tag);

  // The same holds for a row that has been read.
  for (const auto& [sequence, address] : {std::pair(11, "e"), {11, "f"}, {10, "g"}})
    must(records.write_heartbeat({{.node = "one", .sequence = sequence, .address = address}}));
  CHECK(must(records.read()).nodes.at(0).presence.address == "f");
}

void check_stamps_merge(guard::RecordStore& records) {
  std::mt19937 random(1);
  const auto any = [&] {
    return std::array<std::int64_t, 4>{1, 9, 10, int64_max - 1}.at(random() % 4);
  };
  for (int pair = 0; pair < 40; ++pair) {
    const std::string name = hostile_tag + std::to_string(pair);
    const guard::Stamp first{any(), any(), any(), any(), any(), any()};
    const guard::Stamp second{any(), any(), any(), any(), any(), any()};
    for (const guard::Stamp& stamp : {first, second})
      must(records.write_stamps(guard::Kind::tag, {{name, stamp}}));
    CHECK(must(records.read_stamps(guard::Kind::tag)).at(name) == merge(first, second));
  }
}

void check_stamps_follow_counters(guard::RecordStore& records, TagStore& tags) {
  must(tags.add({"order", 1, 10}));
  row_of(tags, "order");
  const std::int64_t end =
      range_from(tags, {.tag = "order", .count = 7, .stamp = {.recent = 7}}).last() + 1;
  CHECK(must(tags.list()).view.answer.phase == 8);
  CHECK(row_of(tags, "order").stamp == guard::Stamp{.highest = end, .recent = 7});
  CHECK_FALSE(
      must(reserve(tags, {.tag = "order", .count = 7, .lowest = 1000, .stamp = {.recent = 9}})));
  CHECK(row_of(tags, "order").stamp == guard::Stamp{.highest = end, .recent = 7});
  must(tags.lift_one(
      {"order", 500, 1, guard::Stamp{.highest = 500, .settled_for = 8, .recent_ms = 1}}));
  const std::vector<TagRow> rows = must(tags.list()).rows;
  CHECK(std::ranges::find(rows, "order", &TagRow::name)->stamp ==
        guard::Stamp{.highest = 500, .settled_for = 8, .recent_ms = 1});

  // Another node has reserved up to 900, and an edit of the row has taken that back.
  must(records.write_stamps(guard::Kind::tag, {{"order", {.highest = 900}}}));
  CHECK_FALSE(must(reserve(tags, {.tag = "order", .count = 7, .lowest = 500})));
}

void check_records(const BackendPointer& backend) {
  backend->keep_counters();
  const RecordStorePointer records = must(backend->open_records({}));
  check_origin(*records);
  check_heartbeats(*records);
  check_stamps_merge(*records);
  check_stamps_follow_counters(*records, *must(backend->open_counters())());
}

}  // namespace

TEST_CASE("SQLite keeps the guard's records") {
  const TempDir dir;
  StoreOptions options;
  options.state_dir = dir.path();
  options.owns_state_dir = true;
  check_records(must(open_database("sqlite:", options)));
}

TEST_CASE("Redis keeps the guard's records", "[redis]") {
  const RedisServer server(RedisServer::synced);
  const StoreOptions options;
  check_records(redis::open_backend(server.url(), options));
}

TEST_CASE("an SQL server keeps the guard's records", "[sql][pg][contract]") {
  const Database db;
  const StoreOptions options;
  check_records(must(open_database(db.url_text(), options)));
}

TEST_CASE("a heartbeat stays out of a table that a dump has just emptied", "[sql][pg][contract]") {
  Database db;
  const StoreOptions options;
  const BackendPointer backend = must(open_database(db.url_text(), options));
  const RecordStorePointer records = must(backend->open_records({}));
  must(records->read());
  must(records->write_heartbeat({{.node = "one", .sequence = 1}}));
  REQUIRE(must(records->read()).nodes.size() == 1);

  db.run("DELETE FROM leaf_node");
  const guard::Heartbeat next{{.node = "one", .sequence = 2}};
  CHECK(records->write_heartbeat(next).failed_with(ErrorCode::store_unavailable));
  CHECK(must(records->read()).nodes.empty());
  must(records->write_heartbeat(next));
  CHECK(must(records->read()).nodes.size() == 1);
}

TEST_CASE("a ticket server keeps the guard's records", "[sql][contract]") {
  const Database db;
  const StoreOptions options;
  check_records(must(mysql::open_ticket_servers({db.url_text()}, options, nullptr)).front());
}

}  // namespace leafd::test
