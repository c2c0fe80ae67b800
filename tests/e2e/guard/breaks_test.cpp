// What nodes and commands do around a break. restores_test.cpp has the ways to cause one.

#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/redis_server.h"
#include "support/shop.h"

namespace leafd::test {
namespace {

// The tag `order` has been drawn up to 5000, after a dump that has it at 1001. The node that did
// so is stopped.
struct RestoredTag {
  RestoredTag() {
    db.add_tag("order", 1000);
    witness.draw("order?count=1000").ids();
    dump = db.dump();
    REQUIRE(witness.draw("order?count=4000").ids().back() == 5000);
    witness.stop();
  }

  Database db;
  Args flags = on_demand(db.url_text());
  Node witness{flags};
  std::string dump;
};

}  // namespace

TEST_CASE_METHOD(RestoredTag, "all nodes together skip one gap above the witness's mark",
                 "[sql][pg]") {
  db.load(dump);
  const Finished before = run_on(db, {"doctor"});
  CHECK(before.exit_code == 1);
  CHECK_THAT(before.output, has("FAIL  history") && has("were restored") && has("leafd recover"));

  witness.start();
  const std::array<Node, 3> nodes{Node(flags), Node(flags), Node(flags)};
  const std::vector<IdList> drawn =
      in_parallel(3, [&](int i) { return nodes.at(i).draw("order").ids(); });
  // Each node has a range of its own, and may have dropped one.
  for (const IdList& ids : drawn) {
    CHECK_THAT(ids.at(0), is_one_gap_above(5001, 5000));
    CHECK((ids.at(0) - drawn.at(0).at(0)) % 1000 == 0);
  }
  CHECK(count_duplicates(drawn) == 0);
  CHECK_THAT(witness.log(), has("were restored") && has("went back from 5001 to 1001"));

  const Finished after = run_on(db, {"doctor"});
  CHECK(after.exit_code == 0);
  CHECK_THAT(after.output, has("WARN  history") && has("restored"));
  wait_until("no tag owes the skip", [&] {
    return db.run("SELECT body FROM leaf_origin").at(0).at(0)->find(R"("skip":null)") !=
           std::string::npos;
  });
  db.add_tag("new", 10);
  CHECK(witness.next_id("new") == 1);
}

TEST_CASE("a caller, the log, doctor, status and a metric all name the command", "[sql][pg]") {
  Shop shop;
  Node node(shop.flags());
  shop.draw_everything(node);
  const Finished running = shop.run({"status"});
  CHECK(running.exit_code == 0);
  CHECK_THAT(running.output, has(fmt::format("127.0.0.1:{}", node.port())) && has("running"));
  node.stop();
  CHECK_THAT(shop.run({"status"}).output, has(" stopped ") && has("No counter is stopped"));
  node.lose_state();
  shop.db.load(shop.db.dump());
  node.start();

  CHECK(Shop::are_tags_stopped(node));
  CHECK(Shop::are_bills_stopped(node));
  CHECK_THAT(node.log(), has("error counters are stopped") && has("`leafd recover`"));
  CHECK_THAT(shop.run({"doctor"}).output,
             has("leafd recover") && has("leafd serial resume 'bill'"));
  const Finished status = shop.run({"status", "--json"});
  CHECK(status.exit_code == 1);
  const std::string_view json = cut(status.output, '\n').second;  // Standard error comes first.
  const auto fleet = nlohmann::json::parse(json.substr(0, json.rfind('}') + 1));
  CHECK(fleet.at("nodes").size() == 2);
  std::map<std::string, std::string> remedies;
  for (const auto& counter : fleet.at("stopped"))
    remedies[counter.at("name")] = counter.at("remedy");
  CHECK(remedies.size() == 4);
  CHECK_THAT(remedies["coupon"], has("leafd recover"));
  CHECK_THAT(remedies["bill"], has("leafd serial resume"));

  const auto metrics = [&] { return node.get("/metrics").body; };
  wait_until("the metric shows it",
             [&] { return metrics().find(R"(name="idle"} 1)") != std::string::npos; });
  CHECK(node.metric(R"(leafd_stopped{scheme="code",name="coupon"})") == 1);
  CHECK(node.metric(R"(leafd_stopped{scheme="serial",name="bill"})") == 1);
  CHECK_THAT(metrics(), has("to run `leafd recover`"));

  REQUIRE(shop.run({"recover", "--nothing-lost", "--apply"}).exit_code == 0);
  CHECK(shop.draw(node) < usual_gap);
  CHECK(shop.draw_bills(node) == 2);
  CHECK(shop.run({"status"}).exit_code == 0);
  wait_until("the metric clears",
             [&] { return metrics().find("leafd_stopped{") == std::string::npos; });
}

TEST_CASE_METHOD(RestoredTag, "a witness counts after a move to another server", "[sql][pg]") {
  SqlServer other_server;
  const Database moved(other_server);
  moved.load(dump);
  const Node newcomer(on_demand(moved.url_text()));
  CHECK(newcomer.draw("order").problem() == "409 store_behind");

  // Its marks are in a file that is named after the database.
  const Finished recovery = run_on(moved, {"recover", "--marks", witness.state_dir(), "--apply"});
  CHECK(recovery.exit_code == 0);
  newcomer.wait_for_status(segment_route + "order", 200);
  CHECK_THAT(newcomer.next_id("order"), is_one_gap_above(5001, 1000));
}

TEST_CASE_METHOD(RestoredTag, "a node that reports late, and knows more, opens a break again",
                 "[sql][pg]") {
  db.load(dump);
  REQUIRE(run_on(db, {"recover", "--skip", "100", "--apply"}).exit_code == 0);
  CHECK(db.max_id("order") == 1101);
  witness.start();
  CHECK_THAT(witness.next_id("order"), is_one_gap_above(5001, 1000));
}

TEST_CASE_METHOD(RestoredTag, "a skip that does not fit is left out only if every node reports",
                 "[sql][pg]") {
  REQUIRE(run_on(db, {"tag", "set", "order", "--id-limit", "9999"}).exit_code == 0);
  CHECK_THAT(run_on(db, {"doctor"}).output, has("WARN  protection") && has("no room"));
  witness.start();
  db.load(db.dump());
  // A refill's range is dropped if a listing notices the reload at the same moment.
  const std::int64_t first = witness.next_id("order");
  CHECK((first == 5001 || first == 6001));
  witness.stop();

  db.load(db.dump());
  CHECK(run_on(db, {"recover", "--skip", "5000", "--apply"}).exit_code == 1);
  const Node node(flags);
  const Response refusal = node.draw("order");
  CHECK(refusal.problem() == "409 store_behind");
  CHECK_THAT(refusal.body, has("leafd recover"));
  CHECK(db.max_id("order") == first + 1000);

  const Args remedy = GENERATE(Args{"tag", "set", "order", "--safety-gap", "500"},
                               Args{"recover", "--skip", "500", "--apply"});
  REQUIRE(run_on(db, remedy).exit_code == 0);
  node.wait_for_status(segment_route + "order", 200);
  CHECK(node.next_id("order") == first + 1501);
}

TEST_CASE("a tag that the store has lost is put back, and a deleted one is not", "[sql][pg]") {
  Database db;
  db.add_tag("deleted", 10);
  const Node node(on_demand(db.url_text(), {"segment.refresh_seconds=1"}));
  node.next_id("deleted");
  db.run("DELETE FROM leaf_alloc");
  wait_until("it is missed",
             [&] { return node.get("/api/marks").body.find(R"("step":0)") != std::string::npos; });
  const std::string dump = db.dump();
  db.add_tag("order", 70);
  CHECK(node.draw("order?count=70").ids().back() == 70);
  db.load(dump);
  node.wait_for_log("has lost tag \"order\"");
  CHECK_THAT(final_reply(node, segment_route + "order").ids().at(0), is_one_gap_above(71, 70));
  CHECK(db.number("SELECT SUM(step) FROM leaf_alloc") == 70);
}

TEST_CASE("auto_create starts a tag that the store may have lost above the skip", "[sql][pg]") {
  Database db;
  const Args flags = on_demand(db.url_text(), {"segment.auto_create=true"});
  CHECK(Node(flags).next_id("first") == 1);
  const std::string dump = db.dump();
  CHECK(Node(flags).next_id("second") == 1);
  db.load(dump);
  const Node node(flags);
  CHECK(node.draw("second").problem() == "409 store_behind");
  REQUIRE(run_on(db, {"recover", "--skip", "5000", "--apply"}).exit_code == 0);
  node.wait_for_status(segment_route + "second", 200);
  CHECK(node.next_id("second") > 5000);
}

TEST_CASE("one tag reset starts a tag over on every node", "[sql][pg]") {
  Database db;
  db.add_tag("order", 100);
  std::array nodes{Node(on_demand(db.url_text())), Node(on_demand(db.url_text()))};
  for (const Node& node : nodes) node.draw("order?count=100").ids();
  nodes[1].stop();
  CHECK_THAT(run_on(db, {"tag", "reset", "order"}).output, has("goes on from 201"));
  CHECK(db.max_id("order") == 201);

  db.run("DELETE FROM leaf_alloc");
  REQUIRE(run_on(db, {"tag", "reset", "order"}).exit_code == 0);
  db.add_tag("order", 100);
  CHECK(nodes[0].next_id("order") == 1);
  nodes[1].start();
  CHECK(nodes[1].next_id("order") == 101);

  // The tag is guarded as before.
  db.run("UPDATE leaf_alloc SET max_id = 1");
  CHECK_THAT(Node(on_demand(db.url_text())).next_id("order"), is_one_gap_above(201, 100));
}

TEST_CASE("Leaf's reservations cost no gap, and neither does a crash", "[sql]") {
  SqlServer server;
  Database db(server);
  db.add_tag("order", 10);
  CHECK(Node(on_demand(db.url_text())).next_id("order") == 1);
  db.run("UPDATE leaf_alloc SET max_id = max_id + step WHERE biz_tag = 'order'");
  db.run("ANALYZE TABLE leaf_alloc");
  server.kill();
  server.start({"--default-time-zone=+08:00"});
  CHECK(Node(on_demand(db.url_text())).next_id("order") == 21);
}

TEST_CASE("a crash of a server that does not sync every commit costs a gap", "[sql]") {
  SqlServer server({"--innodb-flush-log-at-trx-commit=2"});
  Database db(server);
  db.add_tag("order", 1);
  const Node node(on_demand(db.url_text()));
  CHECK(node.next_id("order") == 1);
  server.kill();
  server.start();
  CHECK_THAT(node.next_id("order"), is_one_gap_above(1, 1));
}

TEST_CASE("a failover under a connection that survives is noticed at once", "[sql]") {
  SqlServer server({"--server-id=1"});
  Database db(server);
  db.add_tag("order", 1);
  const Node node(
      on_demand(db.url_text(), {"segment.refresh_seconds=3600", "segment.workers=1",
                                GENERATE("segment.marks_only=false", "segment.marks_only=true")}));
  CHECK(node.next_id("order") == 1);
  server.run({"SET GLOBAL server_id = 2"});
  CHECK_THAT(node.next_id("order"), is_one_gap_above(2, 1));
  CHECK(node.metric(R"(leafd_guard_events_total{kind="failover"})") == 1);
}

TEST_CASE("a new worker id waits for the leases that a restore has lost, and a held one goes on",
          "[sql][pg]") {
  Database db;
  const Args flags =
      set({"db=" + db.url_text(), "snowflake.lease_ms=3000", "snowflake.max_skew_ms=500"});
  const Node holder(flags);
  const std::string dump = db.dump();
  const std::string series = R"(leafd_worker_id{scheme="snowflake"})";
  final_reply(holder, snowflake_route).ids();
  const double worker = holder.metric(series);
  const std::int64_t lost_ms = unix_ms();
  db.load(dump);
  holder.wait_for_log("may have lost commits");

  const Node newcomer(flags);
  const std::int64_t id = final_reply(newcomer, snowflake_route).ids().at(0);
  constexpr std::int64_t leaf_epoch_ms = 1'288'834'974'657;
  CHECK((id >> 22) + leaf_epoch_ms > lost_ms + 3000 + 1000 + 500);
  final_reply(holder, snowflake_route).ids();
  CHECK(db.number("SELECT COUNT(*) FROM leaf_worker") == 2);
  CHECK(holder.metric(series) != newcomer.metric(series));
  CHECK_THAT(holder.log(), has(fmt::format("bear worker id {}", worker)));
}

TEST_CASE("a node refuses while a table of options that it has seen is gone", "[sql][pg]") {
  Database db;
  db.add_tag("order", 1);
  const Args flags = on_demand(db.url_text(), {"segment.wait_ms=300"});
  const Node node(flags);
  node.wait_for_status(segment_route + "order", 200);
  db.rename_table("leaf_tag_option", "hidden");
  node.wait_for_refusal(segment_route + "order", "leaf_tag_option has vanished");

  const Node newcomer(flags);
  newcomer.wait_for_status(segment_route + "order", 200);
  CHECK_THAT(newcomer.log(), has("warning leaf_tag_option is missing"));
  db.rename_table("hidden", "leaf_tag_option");
  node.wait_for_status(segment_route + "order", 200);
  CHECK(db.max_id("order") < 100);
}

TEST_CASE("a running node makes its tables again if they vanish, and skips", "[sql][pg]") {
  Database db;
  db.add_tag("order", 1);
  const Node node(on_demand(db.url_text()));
  CHECK(node.next_id("order") == 1);
  db.run("DROP TABLE leaf_origin, leaf_node, leaf_stamp");
  CHECK_THAT(node.next_id("order"), is_one_gap_above(2, 1));
}

TEST_CASE("a rewind drops the buffered IDs that Leaf may have been given", "[sql][pg]") {
  Database db;
  db.add_tag("order", 1000);
  const Node node(on_demand(db.url_text(), {"segment.refresh_seconds=1"}));
  node.draw("order?count=10").ids();
  db.run("UPDATE leaf_alloc SET max_id = 5001");
  wait_until("the node has seen it",
             [&] { return node.get("/api/marks").body.find("\"5001\"") != std::string::npos; });
  db.run("UPDATE leaf_alloc SET max_id = 1 + step");
  wait_until("the node has acted",
             [&] { return node.metric(R"(leafd_tag_buffered_ids{tag="order"})") == 0; });
  CHECK_THAT(node.next_id("order"), is_one_gap_above(5001, 1000));
}

TEST_CASE("an old dump of a stub table stops a new node, and a witness lifts it", "[sql]") {
  Database db;
  db.run("INSERT INTO sequence_id VALUES (NULL, 'order')");
  const Args flags = on_demand(db.url_text(), {"segment.source=stub"});
  Node witness(flags);
  witness.draw("order?count=1000").ids();
  const std::string dump = db.dump();
  const std::int64_t last = witness.draw("order?count=4000").ids().back();
  witness.stop();
  db.load(dump);
  const Node newcomer(flags);
  CHECK(newcomer.draw("order").problem() == "409 store_behind");
  witness.start();
  newcomer.wait_for_status(segment_route + "order", 200);
  CHECK(newcomer.next_id("order") > last + usual_gap);
}

TEST_CASE("an old copy of Redis's files stops a new node's tags and daily serials", "[redis]") {
  RedisServer redis(RedisServer::synced);
  const Args flags =
      redis.flags({"segment.source=redis", "segment.auto_create=true", "segment.wait_ms=30000",
                   R"(serial.formats=[{"name": "any", "period": "never"}])"});
  const TempDir copy;
  Node node(flags);
  CHECK(node.next_id("order") == 1);
  CHECK(node.get(serial_route).body == "0001");
  must_run({"cp", "-rT", redis.dir(), copy.path()});
  const std::int64_t last = node.draw("order?count=50000").ids().back();
  CHECK(node.get(serial_route).body == "0002");
  node.kill();
  node.lose_state();
  redis.process().kill();
  must_run({"cp", "-rT", copy.path(), redis.dir()});
  redis.start();

  node.start();
  CHECK_THAT(node.draw("order").body, has("store_behind") && has("leafd recover"));
  CHECK(node.get(serial_route).problem() == "409 store_behind");
  CHECK(run_leafd(flags + Args{"status"}).exit_code == 1);
  REQUIRE(run_leafd(flags + Args{"recover", "--skip", "1000000", "--apply"}).exit_code == 0);
  node.wait_for_status(segment_route + "order", 200);
  CHECK(node.next_id("order") > last);
  CHECK_THAT(node.get(serial_route).body, has("store_behind") && has("HSET"));
}

}  // namespace leafd::test
