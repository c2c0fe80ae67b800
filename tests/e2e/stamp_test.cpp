// A node that remembers nothing must still notice a restore.

#include "support/catch.h"
#include "support/restores.h"

namespace leafd::test {
namespace {

// The tag `order` has been drawn up to 5000, after a dump that has it at 1001.
struct RestoredTag {
  RestoredTag() {
    db.add_tag("order", 1000);
    const Node node(flags);
    node.draw("order?count=1000").ids();
    dump = db.dump();
    REQUIRE(node.draw("order?count=4000").ids().back() == 5000);
  }

  Database db;
  Args flags = on_demand(db.url_text());
  std::string dump;
};

}  // namespace

TEST_CASE_METHOD(RestoredTag, "nodes without state notice a reloaded dump, and skip one gap",
                 "[sql][pg]") {
  db.run("DELETE FROM leaf_alloc");
  db.load(dump);
  const Finished before = run_on(db, {"doctor"});
  CHECK(before.exit_code == 1);
  CHECK_THAT(before.output, has("FAIL  history") && has("was restored") && has("leafd recover"));

  const std::array<Node, 3> nodes{Node(flags), Node(flags), Node(flags)};
  const std::vector<IdList> drawn =
      in_parallel(3, [&](int i) { return nodes.at(i).draw("order").ids(); });
  for (const IdList& ids : drawn) CHECK(gaps_between(1001, ids.at(0)) == 1);
  CHECK(count_duplicates(drawn) == 0);
  CHECK_THAT(nodes[0].log() + nodes[1].log() + nodes[2].log(),
             has("was restored") && has(" s old (last written 20"));

  const Finished after = run_on(db, {"doctor"});
  CHECK(after.exit_code == 0);
  CHECK_THAT(after.output, has("WARN  history") && has("restored"));
}

TEST_CASE_METHOD(RestoredTag, "a node without state notices a move to another server",
                 "[sql][pg]") {
  SqlServer other_server;
  const Database moved(other_server);
  moved.load(dump);
  const Node node(on_demand(moved.url_text()));
  CHECK(gaps_between(1001, node.next_id("order")) == 1);
  // The tests' PostgreSQL servers are all copies of one cluster, and so have one identity.
  CHECK_THAT(node.log(), has(testing_postgresql() ? "was restored" : "another server"));
}

TEST_CASE_METHOD(RestoredTag, "a stamp does not hide a rewind from a node that knows more",
                 "[sql][pg]") {
  db.run("UPDATE leaf_alloc SET max_id = 4000001");
  Node witness(flags);
  CHECK(witness.next_id("order") == 4'000'001);
  witness.stop();
  db.load(dump);
  CHECK(gaps_between(1001, Node(flags).next_id("order")) == 1);
  witness.start();
  CHECK(gaps_between(4'001'001, witness.next_id("order")) == 1);
}

TEST_CASE_METHOD(RestoredTag, "a tag has a gap of its own, which must fit", "[sql][pg]") {
  REQUIRE(run_on(db, {"tag", "set", "order", "--id-limit", "9999"}).exit_code == 0);
  CHECK_THAT(run_on(db, {"doctor"}).output, has("WARN  protection") && has("no room"));
  db.load(db.dump());
  const Node node(flags);
  const Response refusal = node.draw("order");
  CHECK(refusal.problem() == "409 store_behind");
  CHECK_THAT(refusal.body, has("leafd recover"));
  CHECK(db.max_id("order") == 5001);

  REQUIRE(run_on(db, {"tag", "set", "order", "--safety-gap", "500"}).exit_code == 0);
  node.wait_for_status(segment_route + "order", 200);
  CHECK(node.next_id("order") == 5502);
  CHECK_THAT(run_on(db, {"doctor"}).output, has("smaller than its ranges"));
}

TEST_CASE("writers that know no stamps cost no gap, and neither does a crash", "[sql]") {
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

TEST_CASE("a failover under a connection that survives is noticed at once", "[sql]") {
  SqlServer server({"--server-id=1"});
  Database db(server);
  if (GENERATE(false, true)) db.run("DROP TABLE leaf_alloc_stamp");
  db.add_tag("order", 1);
  const Node node(on_demand(db.url_text(), {"segment.refresh_seconds=3600", "segment.workers=1"}));
  CHECK(node.next_id("order") == 1);
  server.run({"SET GLOBAL server_id = 2"});
  CHECK(gaps_between(2, node.next_id("order")) == 1);
}

TEST_CASE("a node refuses while a table of options or stamps that it has seen is gone",
          "[sql][pg]") {
  const std::string table = GENERATE("leaf_tag_option", "leaf_alloc_stamp");
  Database db;
  db.add_tag("order", 1);
  const Args flags = on_demand(db.url_text(), {"segment.wait_ms=300"});
  const Node node(flags);
  node.wait_for_status(segment_route + "order", 200);
  db.rename_table(table, "hidden");
  const Response refusal = node.draw("order");
  CHECK(refusal.status == 503);
  CHECK_THAT(refusal.body, has(table + " has vanished"));

  const Node newcomer(flags);
  newcomer.wait_for_status(segment_route + "order", 200);
  CHECK_THAT(newcomer.log(), has("warning " + table + " is missing"));
  db.rename_table("hidden", table);
  node.wait_for_status(segment_route + "order", 200);
  CHECK(db.max_id("order") < 100);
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
  CHECK(gaps_between(5001, node.next_id("order")) == 1);
}

}  // namespace leafd::test
