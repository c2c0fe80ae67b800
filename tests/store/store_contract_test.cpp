// What every RangeStore promises. A new store adds a test case that calls check_contract().

#include "store/mysql/leaf_alloc_store.h"
#include "store/mysql/stub_store.h"
#include "store/redis/stores.h"
#include "store/sqlite/sqlite_store.h"
#include "support/catch.h"
#include "support/redis_server.h"
#include "support/sql_server.h"

namespace leafd::test {
namespace {

// Each call of open() stands for another node on the same store.
using Opener = std::function<std::shared_ptr<RangeStore>()>;

void check_tags(RangeStore& store) {
  must(store.ping());
  CHECK_FALSE(must(store.find("missing")));
  CHECK_FALSE(must(store.reserve("missing", 10)));

  for (const std::string name : {"order", "order.id", "订单😀", "it's \\ \"; DROP--\n", "%"}) {
    must(store.create(name, 10));
    const TagRow row = must(must(store.find(name)));
    CHECK(row.name == name);
    CHECK(row.step == 10);
    CHECK(must(must(store.reserve(name, 3))).count == 3);
    const std::vector<TagRow> rows = must(store.list());
    CHECK(std::count_if(rows.begin(), rows.end(),
                        [&](const TagRow& listed) { return listed.name == name; }) == 1);
  }
  // A store may match more loosely, but then it gives the name that it has.
  CHECK(must(store.find("Order")).value_or(TagRow{"order"}).name == "order");
  // A miss must not return what the reservation before it left in the connection.
  CHECK_FALSE(must(store.reserve("missing", 3)));
}

void check_ranges_rise(const Opener& open) {
  IdList ids;
  for (const std::int64_t count : {1, 1, 2, 1000, 1}) {
    const auto store = open();
    must(store->create("rising", 10));
    const Range range = must(must(store->reserve("rising", count)));
    CHECK(range.count == count);
    CHECK(must(must(store->find("rising"))).max_id == range.last() + 1);
    append(range, ids);
  }
  CHECK(rises(ids));
}

void check_floors(RangeStore& store) {
  const auto max_id = [&](const std::string& tag) { return must(must(store.find(tag))).max_id; };
  must(store.create("low", 10));
  must(store.create("lifted", 10));
  const std::int64_t start = max_id("lifted");
  CHECK_FALSE(must(store.reserve_from("lifted", 5, start + 1)));
  CHECK(max_id("lifted") == start);

  for (const std::int64_t floor : {start + 1000, start + 1000, start})
    must(store.lift("lifted", floor, 10));
  CHECK(max_id("lifted") == start + 1000);
  must(store.lift("low", start + 1000, 10));
  CHECK(must(must(store.reserve_from("low", 5, start + 1000))).first >= start + 1000);
  CHECK(max_id("lifted") == start + 1000);
  must(store.lift("missing", start + 5000, 10));
  CHECK_FALSE(must(store.find("missing")));
}

void check_nodes_never_overlap(const Opener& open) {
  must(open()->create("shared", 10));
  const std::vector<IdList> drawn = in_parallel(4, [&](int node) {
    const auto store = open();
    IdList ids;
    for (int reserved = 0; reserved < 100; ++reserved) {
      wait_until("the store has time for us", [&] {
        const auto range = store->reserve("shared", 1 + node);
        if (range) append(must(*range), ids);
        return static_cast<bool>(range);
      });
    }
    return ids;
  });
  CHECK(count_duplicates(drawn) == 0);
  CHECK(std::all_of(drawn.begin(), drawn.end(), rises));
}

void check_contract(const Opener& open) {
  check_tags(*open());
  check_ranges_rise(open);
  check_floors(*open());
  check_nodes_never_overlap(open);
}

}  // namespace

TEST_CASE("SQLite keeps the store contract") {
  const TempDir dir;
  check_contract([&] { return must(sqlite::open_stores(dir / "ids.sqlite"))(); });
}

TEST_CASE("Redis keeps the store contract", "[redis]") {
  const RedisServer server(RedisServer::synced);
  check_contract(redis::tag_stores(server.url(), 1000));
}

TEST_CASE("Redis lists more tags than one scan returns", "[redis]") {
  const RedisServer server(RedisServer::synced);
  server.cli(R"(EVAL "for i = 1, 3000 do redis.call('HSET', 'leafd:tag:key', i, i) end" 0)");
  CHECK(must(redis::tag_stores(server.url(), 1000)()->list()).size() == 3000);
}

TEST_CASE("leaf_alloc keeps the store contract", "[sql]") {
  Database db;
  db.run(
      GENERATE("ALTER TABLE leaf_alloc ENGINE = InnoDB", "ALTER TABLE leaf_alloc ENGINE = MyISAM"));
  check_contract(mysql::leaf_alloc_stores(db.url()));
}

TEST_CASE("the stub table keeps the store contract", "[sql]") {
  Database db;
  db.run(GENERATE("ALTER TABLE sequence_id ENGINE = InnoDB",
                  "ALTER TABLE sequence_id MODIFY service_name VARCHAR(200), ENGINE = MyISAM"));
  check_contract(mysql::stub_stores({db.url()}, {}, 10).at(0));
}

}  // namespace leafd::test
