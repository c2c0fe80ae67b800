// A counter that goes back, and the limits that an operator sets.

#include "support/catch.h"
#include "support/restores.h"
#include "support/site.h"

namespace leafd::test {

TEST_CASE("a counter that went back is lifted, also after kill -9 of the node", "[sql]") {
  const auto [source, damage] = GENERATE(table<std::string, Args>({
      {"leaf_alloc", {"UPDATE leaf_alloc SET max_id = 50"}},
      {"leaf_alloc", {"DROP TABLE leaf_alloc", "RENAME TABLE dump TO leaf_alloc"}},
      {"leaf_alloc", {"DELETE FROM leaf_alloc", "INSERT INTO leaf_alloc SELECT * FROM dump"}},
      {"stub", {"TRUNCATE sequence_id", "INSERT INTO sequence_id VALUES (NULL, 'order')"}},
  }));
  const bool restarts = GENERATE(false, true);
  auto [db, proxy, node] = Site({"segment.source=" + source, "segment.prefetch=false"});
  db.add_tag("order", 1000);
  db.run("INSERT INTO sequence_id VALUES (NULL, 'order')");
  db.run("CREATE TABLE dump SELECT * FROM leaf_alloc");
  const std::int64_t last = node.draw("order?count=1000").ids().back();

  if (restarts) node.kill();
  for (const std::string& statement : damage) db.run(statement);
  if (restarts) node.start();
  CHECK_THAT(final_reply(node, segment_route + "order").ids().at(0),
             is_one_gap_above(last + 1, 1000));
  node.wait_for_log("error tag \"order\" went back");
  CHECK_THAT(node.log(), has("leafd tag reset"));
}

TEST_CASE("a refresh learns other nodes' ranges, and lifts an idle tag", "[sql][pg]") {
  auto [db, proxy, node] = Site({"segment.refresh_seconds=1"});
  db.add_tag("order", 10, 5000);
  wait_until("it is listed", [&node = node] {
    return HttpClient(node.port()).get(segment_route + "order", "HEAD").status == 200;
  });
  db.run("UPDATE leaf_alloc SET max_id = 1");
  node.wait_for_log("went back");
  CHECK(db.max_id("order") == 5000 + usual_gap);
}

TEST_CASE("busy nodes raise no false alarm", "[sql][pg]") {
  Database db;
  db.add_tag("order", 1);
  FaultProxy proxy(db.url().hosts.at(0).port);
  proxy.delay(5ms);
  const Args flags = set(long_waits + Args{"db=" + db.url_text(proxy.port()),
                                           "segment.adaptive=false", "segment.refresh_seconds=1"});
  const std::array<Node, 2> nodes{Node(flags), Node(flags)};
  in_parallel(2, [&](int node) {
    HttpClient client(nodes.at(node).port());
    while (proxy.count("EXPLAIN") < 6) client.get(segment_route + "order").ids();
    return IdList();
  });
  CHECK(db.max_id("order") < usual_gap);
}

TEST_CASE("a mark from other hosts refuses its tag, until one of two remedies", "[sql][pg]") {
  auto [db, proxy, node] = Site({"segment.prefetch=false"});
  db.add_tag("order", 100);
  db.add_tag("other", 100);
  CHECK(node.next_id("order") == 1);
  CHECK(node.next_id("other") == 1);
  const Args moved{"--db", db.url_text(), "--state-dir", node.state_dir()};
  node.stop();

  db.run("DROP TABLE leaf_origin, leaf_node, leaf_stamp");
  db.run("UPDATE leaf_alloc SET max_id = 1");
  Node elsewhere(moved);
  const Response refusal = elsewhere.draw("order");
  CHECK(refusal.problem() == "409 store_behind");
  CHECK_THAT(refusal.body, has("raise its max_id to 10000101") && has("leafd tag reset"));
  CHECK(db.number("SELECT MAX(max_id) FROM leaf_alloc") == 1);

  CHECK(run_on(db, {"tag", "reset", "order"}).exit_code == 0);
  elsewhere.wait_for_status(segment_route + "order", 200);
  CHECK(elsewhere.next_id("order") == 2);
  CHECK(elsewhere.draw("other").problem() == "409 store_behind");
  db.run("UPDATE leaf_alloc SET max_id = 10000101 WHERE biz_tag = 'other'");
  elsewhere.wait_for_status(segment_route + "other", 200);
}

TEST_CASE("with marks alone, a node makes no tables, lifts a tag, and is reset by itself",
          "[sql][pg]") {
  Database db;
  db.run("DROP TABLE leaf_origin, leaf_node, leaf_stamp");
  db.add_tag("order", 100);
  const Args flags = on_demand(db.url_text(), {"segment.marks_only=true"});
  Node node(flags);
  CHECK(node.draw("order?count=100").ids().back() == 100);
  CHECK(node.get(snowflake_route).status == 200);
  db.run("UPDATE leaf_alloc SET max_id = 1");
  CHECK_THAT(node.next_id("order"), is_one_gap_above(101, 100));
  CHECK_THAT(db.dump(), has("leaf_alloc") && !has("leaf_origin"));

  const Args own = flags + Args{"--state-dir", node.state_dir()};
  CHECK_THAT(run_leafd(Args{"tag", "reset", "order"} + own).output, has("stop it first"));
  node.stop();
  db.run("UPDATE leaf_alloc SET max_id = 1");
  CHECK_THAT(run_leafd(Args{"recover"} + own).output, has("lift to 200"));
  CHECK(run_leafd(Args{"tag", "reset", "order"} + own).exit_code == 0);
  CHECK(run_leafd(Args{"tag", "reset", "order"} + own).exit_code == 1);
  node.start();
  CHECK(node.next_id("order") == 1);
}

TEST_CASE("a lost SQLite file does not start its tags over") {
  Node node;
  CHECK(node.next_id("leaf-segment-test") == 1);
  node.stop();
  std::filesystem::remove(node.state_dir() + "/leafd.sqlite");
  node.start();
  CHECK_THAT(node.next_id("leaf-segment-test"), is_one_gap_above(1001, 1000));
}

TEST_CASE("a damaged or unwritable state file is named") {
  Node node;
  const std::string file = node.state_dir() + "/state";
  std::filesystem::remove(file);
  std::filesystem::create_directory(file + ".new");
  CHECK(node.next_id("leaf-segment-test") == 1);
  node.wait_for_log("cannot write the state file");
  node.stop();
  const Args same_state{"--state-dir", node.state_dir()};
  CHECK_THAT(run_leafd(same_state).output, has("cannot write the state file"));

  std::ofstream(file) << "not marks\n";
  const Finished damaged = run_leafd(same_state);
  CHECK(damaged.exit_code == 2);
  CHECK_THAT(damaged.output, has(file) && has("damaged"));
}

TEST_CASE("a state file that was closed cleanly and then cut short is reported") {
  Node node;
  node.next_id("leaf-segment-test");
  node.stop();
  const std::string file = node.state_dir() + "/state";
  std::filesystem::resize_file(file, std::filesystem::file_size(file) - 5);
  CHECK_THAT(run_leafd({"--state-dir", node.state_dir()}).output, has(file) && has("damaged"));
}

TEST_CASE("nothing above id_limit is issued or reserved", "[sql][pg]") {
  auto [db, proxy, node] = Site();
  db.run("INSERT INTO leaf_tag_option (biz_tag, id_limit) VALUES ('order', 2147483647)");
  db.add_tag("order", 1000, 2147483640);
  CHECK(node.draw("order?count=8").ids().back() == 2147483647);
  CHECK(node.draw("order").problem() == "409 exhausted");
  CHECK(db.max_id("order") == 2147483648);
  db.run("UPDATE leaf_tag_option SET id_limit = NULL");
  node.wait_for_status(segment_route + "order", 200);
}

TEST_CASE("a strict tag rises across three nodes", "[sql][pg]") {
  Database db;
  db.add_tag("order", 1000);
  const bool by_default = GENERATE(false, true);
  if (!by_default)
    db.run("INSERT INTO leaf_tag_option (biz_tag, strict_order) VALUES ('order', TRUE)");
  const Args flags =
      set(long_waits + Args{"db=" + db.url_text(), by_default ? "segment.strict_order=true"
                                                              : "segment.strict_order=false"});
  const std::array<Node, 3> nodes{Node(flags), Node(flags), Node(flags)};

  // What has been returned before a request starts, on any node, must be below what it gets.
  std::mutex mutex;
  std::int64_t highest_returned = 0;
  std::atomic<int> violations = 0;
  const std::vector<IdList> drawn = in_parallel(24, [&](int caller) {
    HttpClient client(nodes.at(caller % 3).port());
    IdList ids(50);
    std::unique_lock lock(mutex);
    for (std::int64_t& id : ids) {
      const std::int64_t before = highest_returned;
      lock.unlock();
      id = client.get(segment_route + "order").ids().at(0);
      if (id <= before) ++violations;
      lock.lock();
      highest_returned = std::max(highest_returned, id);
    }
    return ids;
  });
  CHECK(violations == 0);
  CHECK(count_duplicates(drawn) == 0);
  CHECK(db.max_id("order") == 1201);
}

TEST_CASE("callers of a strict tag who wait together share a reservation", "[sql][pg]") {
  auto [db, proxy, node] =
      Site({"segment.strict_order=true", "segment.wait_ms=60000", "db_timeout_seconds=60"});
  db.add_tag("order", 1000);
  CHECK(node.next_id("order") == 1);
  const auto reservations = [&proxy = proxy] { return proxy.count(reservation_text); };
  REQUIRE(reservations() == 1);

  proxy.freeze(true);
  std::vector<HttpClient> callers = ask_at_once(node.port(), 50, segment_route + "order");
  wait_until("all wait", [&node = node] { return node.metric("leafd_waiting_requests") == 50; });
  proxy.freeze(false);
  for (HttpClient& caller : callers) CHECK(caller.read().status == 200);
  // One for those who came before the first began, and one for the rest.
  CHECK(reservations() <= 1 + 2);
  CHECK(db.max_id("order") == 52);
}

}  // namespace leafd::test
