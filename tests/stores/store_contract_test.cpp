// What every RangeStore promises. A new store adds a test case that calls check_contract().

#include "sources/clock_floor.h"
#include "stores/mysql/parts.h"
#include "stores/redis/backend.h"
#include "stores/sqlite/backend.h"
#include "support/catch.h"
#include "support/redis_server.h"
#include "support/sql_server.h"
#include "support/stores.h"

namespace leafd::test {
namespace {

// Each call of open() stands for another node on the same store.
using Opener = std::function<std::shared_ptr<TagStore>()>;

void check_tags(TagStore& store) {
  CHECK_FALSE(must(store.find_one("missing")));
  CHECK_FALSE(must(reserve(store, {"missing", 10})));

  for (const std::string name : {"order", "order.id", "订单😀", "it's \\ \"; DROP--\n", "%"}) {
    must(store.add({name, 1, 10}));
    const TagRow row = row_of(store, name);
    CHECK(row.name == name);
    CHECK(row.step == 10);
    CHECK(range_from(store, {name, 3}).count == 3);
    const std::vector<TagRow> rows = must(store.list()).rows;
    CHECK(std::count_if(rows.begin(), rows.end(),
                        [&](const TagRow& listed) { return listed.name == name; }) == 1);
  }
  // A store may match more loosely, but then it gives the name that it has.
  CHECK(must(store.find_one("Order")).value_or(TagRow{"order"}).name == "order");
  // A miss must not return what the reservation before it left in the connection.
  CHECK_FALSE(must(reserve(store, {"missing", 3})));
}

void check_ranges_rise(const Opener& open) {
  IdList ids;
  for (const std::int64_t count : {1, 1, 2, 1000, 1}) {
    const auto store = open();
    must(store->add({"rising", 1, 10}));
    const Range range = range_from(*store, {"rising", count});
    CHECK(range.count == count);
    CHECK(row_of(*store, "rising").max_id == range.last() + 1);
    append(range, ids);
  }
  CHECK(rises(ids));
}

void check_floors(TagStore& store) {
  const auto max_id = [&](const std::string& tag) { return row_of(store, tag).max_id; };
  must(store.add({"low", 1, 10}));
  must(store.add({"lifted", 1, 10}));
  const std::int64_t start = max_id("lifted");
  CHECK_FALSE(must(reserve(store, {"lifted", 5, start + 1})));
  CHECK(max_id("lifted") == start);

  for (const std::int64_t floor : {start + 1000, start + 1000, start})
    must(store.lift_one({"lifted", floor, 10}));
  CHECK(max_id("lifted") == start + 1000);
  must(store.lift_one({"low", start + 1000, 10}));
  CHECK(range_from(store, {"low", 5, start + 1000}).first >= start + 1000);
  CHECK(max_id("lifted") == start + 1000);
  must(store.lift_one({"missing", start + 5000, 10}));
  CHECK_FALSE(must(store.find_one("missing")));
}

void check_nodes_never_overlap(const Opener& open) {
  must(open()->add({"shared", 1, 10}));
  const std::vector<IdList> drawn = in_parallel(4, [&](int node) {
    const auto store = open();
    IdList ids;
    for (int reserved = 0; reserved < 100; ++reserved) {
      wait_until("the store has time for us", [&] {
        const auto range = reserve(*store, {"shared", 1 + node});
        if (range) append(must(*range), ids);
        return static_cast<bool>(range);
      });
    }
    return ids;
  });
  CHECK(count_duplicates(drawn) == 0);
  CHECK(std::all_of(drawn.begin(), drawn.end(), rises));
}

void check_batches(TagStore& store) {
  const std::vector<std::string> tags{"one", "missing", "two", "three"};
  for (const char* tag : {"one", "two", "three"}) must(store.add({tag, 1, 10}));
  std::set<std::string> found;
  for (const TagRow& row : must(store.find(tags)).rows) found.insert(row.name);
  CHECK(found == std::set<std::string>{"one", "two", "three"});

  const std::int64_t too_high = row_of(store, "two").max_id + 1;
  const auto ranges =
      must(store.reserve(std::vector<Claim>{{"one", 3}, {"two", 5, too_high}, {"three", 7}}))
          .ranges;
  CHECK(must(must(ranges.at(0))).count == 3);
  CHECK_FALSE(must(ranges.at(1)));
  CHECK(must(must(ranges.at(2))).last() + 1 == row_of(store, "three").max_id);

  for (const Status& lifted : must(store.lift(std::vector<Lift>{{"one", 70'000}, {"two", 80'000}})))
    CHECK(lifted);
  CHECK(row_of(store, "one").max_id == 70'000);
  CHECK(row_of(store, "two").max_id == 80'000);
}

void check_options(TagStore& store) {
  must(store.add({"tuned", 1, 10}));
  must(store.set_options("tuned", {.id_limit = 9, .clock_floor = false, .safety_gap = 0}));
  const TagOptions options = row_of(store, "tuned").options;
  CHECK(options.id_limit == 9);
  CHECK(options.clock_floor == false);
  CHECK(options.safety_gap == 0);
  must(store.set_options("tuned", {}));
  CHECK_FALSE(row_of(store, "tuned").options.clock_floor);
}

void check_shards(TagStore& store) {
  Shards known;
  const auto changed_tags = [&] {
    std::set<std::string> tags;
    Shards shards = must(store.read_shards(known)).shards;
    for (auto& [number, shard] : shards) {
      if (known[number].names_digest == shard.names_digest) shard.names = known[number].names;
      if (known[number].digest != shard.digest) tags.insert(shard.names.begin(), shard.names.end());
    }
    known = shards;
    return tags;
  };
  const std::string tag = "wätched 订单";
  const std::set<std::string> that_tag{tag};
  CHECK(changed_tags().size() == must(store.list()).rows.size());
  CHECK(changed_tags().empty());

  must(store.add({tag, 1, 10}));
  CHECK(changed_tags() == that_tag);
  range_from(store, {tag, 1});
  CHECK(changed_tags() == that_tag);
  for (const TagOptions& options : {TagOptions{.max_step = 7}, {.id_limit = 7}, {}}) {
    must(store.set_options(tag, options));
    CHECK(changed_tags() == that_tag);
  }
  if (store.set_step(tag, 11)) CHECK(changed_tags() == that_tag);  // A stub table has no step.
  CHECK(changed_tags().empty());
}

void check_clock(TagStore& store) {
  must(store.add({"timed", 1, 10}));
  const std::int64_t before = floor_time(unix_us());
  CHECK(range_from(store, {"timed", 5, 1, before - 1000}) == Range{1, before - 1001});
  CHECK_FALSE(must(reserve(store, {"timed", 5, 1, before - 1000})));
  const Range range = range_from(store, {"timed", 5, 1, int64_max});
  CHECK(range.first == before - 1000);
  CHECK(range.last() + 1 >= before);
  CHECK(range.last() < floor_time(must(must(store.list()).view.unix_us)));
  CHECK(row_of(store, "timed").max_id == range.last() + 1);
}

void check_contract(const Opener& open, bool has_clock = true) {
  check_tags(*open());
  check_ranges_rise(open);
  check_floors(*open());
  check_batches(*open());
  check_options(*open());
  check_shards(*open());
  if (has_clock) check_clock(*open());
  check_nodes_never_overlap(open);
}

}  // namespace

TEST_CASE("SQLite keeps the store contract") {
  const TempDir dir;
  check_contract([&] {
    return sqlite::open_stores(std::make_shared<sqlite::Database>(dir / "ids.sqlite"))();
  });
}

TEST_CASE("Redis keeps the store contract", "[redis]") {
  const RedisServer server(RedisServer::synced);
  check_contract(redis::tag_stores(server.url(), 1000));
}

TEST_CASE("Redis lists more tags than one scan returns", "[redis]") {
  const RedisServer server(RedisServer::synced);
  server.cli(R"(EVAL "for i = 1, 3000 do redis.call('HSET', 'leafd:tag:key', i, i) end" 0)");
  CHECK(must(redis::tag_stores(server.url(), 1000)()->list()).rows.size() == 3000);
}

TEST_CASE("leaf_alloc keeps the store contract", "[sql][pg][contract]") {
  const Database db;
  const StoreOptions options;
  const BackendPointer backend = must(open_database(db.url_text(), options));
  check_contract(must(backend->open_counters()));
}

TEST_CASE("leaf_alloc keeps the store contract on MyISAM, and one statement at a time",
          "[sql][contract]") {
  Database db;
  StoreOptions options;
  options.single_statements = GENERATE(false, true);
  if (!options.single_statements) db.run("ALTER TABLE leaf_alloc ENGINE = MyISAM");
  const BackendPointer backend = must(open_database(db.url_text(), options));
  check_contract(must(backend->open_counters()));
}

TEST_CASE("the stub table keeps the store contract", "[sql][contract]") {
  Database db;
  db.run(GENERATE("ALTER TABLE sequence_id ENGINE = InnoDB",
                  "ALTER TABLE sequence_id MODIFY service_name VARCHAR(200), ENGINE = MyISAM"));
  check_contract(mysql::stub_stores(db.primary(), with_step_10()), /*has_clock=*/false);
}

}  // namespace leafd::test
