// Events that lose nothing, and so must stop nothing. Most of them must not cost a gap either.

#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>

#include "stores/backend.h"
#include "support/catch.h"
#include "support/fault_proxy.h"
#include "support/shop.h"

namespace leafd::test {
namespace {

// Three nodes that have all drawn from a Shop on a server of its own.
struct Fleet {
  Fleet() {
    for (const Node& node : nodes) shop.draw_everything(node);
  }

  // Every scheme must answer on every node. Returns how many gaps the tags have skipped.
  std::int64_t gaps_skipped() {
    for (const Node& node : nodes) {
      shop.draw(node, 300'000);
      shop.draw_coupons(node);
      CHECK(shop.draw_bills(node) == ++bills);
      CHECK(final_reply(node, snowflake_route).status == 200);
    }
    shop.draw(nodes[0], 1, "idle");
    return integer(server
                       .run({"SELECT MAX(max_id) FROM leaf_alloc WHERE biz_tag <> 'order'"},
                            shop.db.url().database)
                       .at(0)
                       .at(0)) /
           usual_gap;
  }

  SqlServer server;
  Shop shop{server};
  std::array<Node, 3> nodes{Node(shop.flags()), Node(shop.flags()), Node(shop.flags())};
  std::int64_t bills = 3;
};

}  // namespace

TEST_CASE_METHOD(Fleet, "restarts of the database and of all nodes stop and skip nothing",
                 "[sql][pg]") {
  INFO("a crash of the database");
  server.kill();
  for (const Node& node : nodes) node.wait_for_status("/api/serial/get/bill?key=0", 503);
  server.start();
  REQUIRE(gaps_skipped() == 0);

  INFO("a clean restart of the database");
  server.stop();
  server.start();
  REQUIRE(gaps_skipped() == 0);

  for (const bool keeps_state : {true, false}) {
    INFO("a clean stop and start of everything, with state: " << keeps_state);
    for (Node& node : nodes) node.stop();
    server.stop();
    server.start();
    for (Node& node : nodes) {
      keeps_state ? age_state(node, 21 * 24h) : node.lose_state();
      node.start();
    }
    REQUIRE(gaps_skipped() == 0);
  }

  INFO("a power cut, through which one node keeps its state");
  for (Node& node : nodes) node.kill();
  server.kill();
  server.start();
  nodes[1].lose_state();
  nodes[2].lose_state();
  for (Node& node : nodes) node.start();
  REQUIRE(gaps_skipped() == 0);
}

TEST_CASE_METHOD(Fleet, "nodes that replace dead ones days later stop and skip nothing",
                 "[sql][pg]") {
  for (Node& node : nodes) {
    node.kill();
    node.lose_state();
  }
  const StoreOptions options;
  const BackendPointer backend = must(open_database(shop.db.url_text(), options));
  backend->keep_counters();
  const RecordStorePointer records = must(backend->open_records({}));
  for (guard::Heartbeat& row : must(records->read()).nodes) {
    row.presence.at_ms -= 3 * 24h / 1ms;
    must(records->write_heartbeat(row));
  }
  for (Node& node : nodes) node.start();
  CHECK(gaps_skipped() == 0);
  CHECK(shop.db.number("SELECT COUNT(*) FROM leaf_node") == 3);
}

TEST_CASE_METHOD(Fleet, "work on the tables under running nodes stops nothing", "[sql][pg]") {
  // A statement rewrites its tables one after another, and each that the guard watches may open a
  // break.
  using Work = std::vector<std::pair<std::string, int>>;
  const Work work =
      testing_postgresql()
          ? Work{{"ALTER TABLE leaf_alloc ALTER step TYPE bigint", 1},
                 {"VACUUM FULL leaf_alloc", 1},
                 {"VACUUM FULL", 7}}
          : Work{{"ALTER TABLE leaf_alloc FORCE", 1},
                 {"OPTIMIZE TABLE leaf_alloc, leaf_serial, leaf_serial_key, leaf_stamp", 4},
                 {"CHECK TABLE leaf_alloc, leaf_serial, leaf_origin", 3}};
  std::int64_t gaps = 0;
  for (const auto& [statement, tables] : work) {
    CAPTURE(statement);
    shop.db.run(statement);
    const std::int64_t before = std::exchange(gaps, gaps_skipped());
    CHECK(gaps <= before + tables);
  }
}

TEST_CASE_METHOD(Fleet, "a chgrp of the data files stops nothing", "[sql]") {
  const auto change_group = [&] {
    must_run({"chgrp", "-R", std::to_string(::getegid()), server.data_dir()});
  };
  INFO("under running nodes");
  change_group();
  CHECK(gaps_skipped() <= 1);

  INFO("while everything is stopped for an hour, as Kubernetes' fsGroup does");
  for (Node& node : nodes) node.stop();
  server.stop();
  change_group();
  server.start();
  for (Node& node : nodes) {
    age_state(node, 1h);
    node.start();
  }
  CHECK(gaps_skipped() <= 2);
}

// Patroni starts a primary as a standby, and then promotes it.
TEST_CASE_METHOD(Fleet, "a restart under Patroni stops nothing", "[pg][direct]") {
  server.stop();
  std::ofstream(server.data_dir() + "/standby.signal").close();
  server.start();
  REQUIRE(server.run({"SELECT pg_promote()"}).at(0).at(0) == "1");
  CHECK(gaps_skipped() == 1);
}

TEST_CASE_METHOD(Fleet, "a failover that loses nothing stops nothing", "[sql]") {
  server.stop();
  server.start({"--server-id=2"});
  CHECK(gaps_skipped() == 1);
}

TEST_CASE("an idle node writes one row per refresh, however many tags there are", "[sql][pg]") {
  Database db;
  db.add_numbered_tags(2000);
  const Time began = Clock::now();
  const Node node(set({"db=" + db.url_text(), "segment.refresh_seconds=1"}));
  const auto heartbeats = [&] { return db.number("SELECT SUM(sequence_number) FROM leaf_node"); };
  wait_until("it has listed them a few times", [&] { return heartbeats() >= 3; });
  const std::int64_t written = heartbeats();
  CHECK(written <= 1 + (Clock::now() - began) / 1s);
  CHECK(db.number("SELECT COUNT(*) FROM leaf_stamp") == 0);
  CHECK(db.number("SELECT revision FROM leaf_origin") == 1);
}

TEST_CASE("a tag goes on after a restart even if every commit of the origin is slow", "[sql]") {
  SqlServer server;
  Database db(server);
  db.run("INSERT INTO leaf_alloc (biz_tag, step) VALUES ('order', 1)");
  // Each write then seems to have begun long before its commit.
  std::atomic<bool> is_slow = false;
  FaultProxy proxy(server.port());
  proxy.rewrite_requests([&](std::string request) {
    if (is_slow)
      boost::replace_all(request, "written = UNIX_TIMESTAMP()", "written = 0000000000000000");
    return request;
  });
  const Node node(set({"db=" + db.url_text(proxy.port()), "segment.strict_order=true"}));
  const std::int64_t before = final_reply(node, segment_route + "order").ids().at(0);

  is_slow = true;
  server.stop();
  server.start();
  CHECK(final_reply(node, segment_route + "order").ids().at(0) - before < usual_gap);
}

}  // namespace leafd::test
