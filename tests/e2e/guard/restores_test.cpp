// The ways in which an operator can make a database forget. A Shop throws if anything repeats.

#include <csignal>

#include "support/catch.h"
#include "support/postgresql.h"
#include "support/shop.h"

namespace leafd::test {
namespace {

// A new node must stop, and go on without a repeat once the operator has done what it asks.
void check_stops_until_recovered(Shop& shop, const Node& node) {
  CHECK(Shop::are_tags_stopped(node));
  CHECK(Shop::are_bills_stopped(node));
  shop.recover_by_hand();
  shop.draw_everything(node);
}

std::string address_of(const Node& node) {
  return fmt::format("http://127.0.0.1:{}", node.port());
}

}  // namespace

TEST_CASE("an old dump stops a node that has no state, or state that is weeks old", "[sql][pg]") {
  const bool has_old_state = GENERATE(false, true);
  Shop shop;
  Node retired(shop.flags());
  shop.draw_everything(retired);
  retired.stop();
  const std::string dump = shop.db.dump();
  {
    const Node node(shop.flags());
    shop.draw_everything(node);
    shop.draw(node, 40'000'000);
  }
  shop.db.load(dump);
  has_old_state ? age_state(retired, 21 * 24h) : retired.lose_state();

  const Finished guess = shop.run({"recover", "--apply"});
  CHECK(guess.exit_code == 1);
  CHECK_THAT(guess.output, has("--skip N") && has("--nothing-lost") && has("--marks DIR"));
  if (has_old_state)
    CHECK(shop.run({"recover", "--marks", retired.state_dir(), "--apply"}).exit_code == 1);
  retired.start();
  check_stops_until_recovered(shop, retired);
}

TEST_CASE("a dump from before any node ran is noticed", "[sql][pg]") {
  Shop shop;
  REQUIRE(shop.run({"init-db"}).exit_code == 0);
  const std::string dump = shop.db.dump();
  shop.draw_everything(Node(shop.flags()));
  shop.db.load(dump);
  check_stops_until_recovered(shop, Node(shop.flags()));
}

TEST_CASE("the same dump can be loaded again and again", "[sql][pg]") {
  const std::string state = GENERATE("running", "kept", "lost");
  CAPTURE(state);
  Shop shop;
  Node node(shop.flags());
  shop.draw(node);
  const std::string dump = shop.db.dump();
  for (int loads = 0; loads < 2; ++loads) {
    const std::int64_t last = shop.draw(node, 50'000);
    if (state != "running") node.kill();
    if (state == "lost") node.lose_state();
    shop.db.load(dump);
    if (state != "running") node.start();
    if (state == "lost") check_stops_until_recovered(shop, node);
    CHECK(shop.draw(node, 3'000'000) > last + usual_gap);
    shop.draw_coupons(node);
  }
}

TEST_CASE("a node that replaces Leaf without init-db is guarded", "[sql][pg]") {
  Shop shop;
  shop.db.run(
      "DROP TABLE leaf_origin, leaf_node, leaf_stamp, leaf_tag_option, leaf_code, leaf_serial, "
      "leaf_serial_key, leaf_layout, leaf_worker");
  const std::string dump_of_leaf = shop.db.dump();
  std::string dump;
  {
    const Node node(shop.flags());
    CHECK(shop.draw(node, 1000) == 1000);
    dump = GENERATE(true, false) ? shop.db.dump() : dump_of_leaf;
    shop.draw_everything(node);
  }
  shop.db.load(dump);
  check_stops_until_recovered(shop, Node(shop.flags()));
}

TEST_CASE("an old row, or a tag that is inserted again, is lifted and stops nothing", "[sql][pg]") {
  const Args edit = GENERATE(Args{"UPDATE leaf_alloc SET max_id = 1001 WHERE biz_tag = 'order'"},
                             Args{"DELETE FROM leaf_alloc WHERE biz_tag = 'order'",
                                  "INSERT INTO leaf_alloc (biz_tag, step) VALUES ('order', 1000)"});
  const bool keeps_running = GENERATE(true, false);
  Shop shop;
  Node first(shop.flags());
  shop.draw_everything(first);
  wait_until("the standby range is reserved", [&] { return shop.db.max_id("order") > 5001; });
  // It must not get to the row before the new node does.
  keeps_running ? first.process().signal(SIGSTOP) : first.kill();
  const std::int64_t reached = shop.db.max_id("order");
  for (const std::string& statement : edit) shop.db.run(statement);
  const Node second(shop.flags());
  CHECK_THAT(shop.draw(second, 1), is_one_gap_above(reached, 1000));
  CHECK(shop.draw_bills(second) == 2);
  CHECK(shop.db.max_id("idle") == 1);
  if (!keeps_running) return;
  first.process().signal(SIGCONT);
  // Its ranges have grown, and it may drop some. But it skips no second gap.
  const std::int64_t last = shop.draw(first, 500'000);
  CHECK(last > reached + usual_gap);
  CHECK(last < reached + usual_gap + 3'000'000);
}

TEST_CASE("a disk snapshot can be put back again and again", "[sql][pg][direct]") {
  const bool keeps_state = GENERATE(true, false);
  SqlServer server;
  Shop shop(server);
  Node node(shop.flags());
  shop.draw_everything(node);
  const Snapshot snapshot = server.take_snapshot();
  for (int times = 0; times < 2; ++times) {
    shop.draw(node, 500'000);
    node.kill();
    server.put_back(snapshot);
    if (!keeps_state) node.lose_state();
    node.start();
    if (!keeps_state) check_stops_until_recovered(shop, node);
    shop.draw(node, 500'000);
  }
}

// A branch of a Neon database is like this too: it has the same identifier, timeline and OIDs.
TEST_CASE("PostgreSQL started from a plain base backup is noticed", "[pg][direct]") {
  SqlServer server;
  Shop shop(server);
  SqlServer copy;
  copy.kill();
  {
    const Node node(shop.flags());
    shop.draw_everything(node);
    std::filesystem::remove_all(copy.data_dir());
    must_run(as_server_user({postgresql_program("pg_basebackup"), "--pgdata=" + copy.data_dir(),
                             "--dbname=" + url_text({server.port()}, "postgres"),
                             "--checkpoint=fast", "--no-sync", "--no-manifest"}));
    shop.draw_everything(node);
  }
  copy.start();
  const Node node(shop.flags(url_text({copy.port()}, shop.db.url().database)));
  CHECK(Shop::are_tags_stopped(node));
  CHECK(Shop::are_bills_stopped(node));
}

TEST_CASE("a dump in a new PostgreSQL from the same image is noticed", "[pg][direct]") {
  Shop shop;
  const SqlServer first;
  const SqlServer second;
  const auto fill = [&](const SqlServer& server, const std::string& dump) {
    server.run({"CREATE DATABASE ids"});
    load_dump(server.url("ids"), dump);
    return server.run({"SELECT system_identifier, oid, relfilenode FROM pg_control_system(), "
                       "pg_class WHERE relname LIKE 'leaf%' ORDER BY relname"},
                      "ids");
  };
  const Rows identity = fill(first, shop.db.dump());
  const Args on_first = shop.flags(url_text({first.port()}, "ids"));
  shop.draw_everything(Node(on_first));
  const std::string dump = dump_database(first.url("ids"));
  shop.draw_everything(Node(on_first));

  REQUIRE(fill(second, dump) == identity);
  const Node node(shop.flags(url_text({second.port()}, "ids")));
  CHECK(Shop::are_tags_stopped(node));
  CHECK(Shop::are_bills_stopped(node));
}

TEST_CASE("a binary log that is replayed up to some time is noticed", "[sql]") {
  SqlServer server({"--log-bin=log", "--server-id=1", "--binlog-format=ROW"});
  Shop shop(server);
  shop.draw_everything(Node(shop.flags()));
  const std::int64_t written_ms = unix_ms();
  server.run({"FLUSH BINARY LOGS"});
  Args logs;
  for (const Row& row : server.run({"SHOW BINARY LOGS"}))
    logs.push_back(server.data_dir() + "/" + must(row.at(0)));
  logs.pop_back();
  shop.draw_everything(Node(shop.flags()));

  const std::string created =
      "SELECT UNIX_TIMESTAMP(MAX(create_time)) FROM information_schema.tables WHERE table_schema = "
      "DATABASE()";
  const std::int64_t before = shop.db.number(created);
  const std::string program =
      testing_mysql() ? std::filesystem::path(mysqld_path()).replace_filename("mysqlbinlog")
                      : "mariadb-binlog";
  const std::string replay = must_run(Args{program, "--no-defaults"} + logs);
  wait_until("the server can tell the two times apart",
             [&] { return unix_ms() > written_ms + 2000; });
  load_dump(shop.db.url(), "DROP DATABASE " + shop.db.url().database + ";\n" + replay);
  if (testing_mysql())
    REQUIRE(integer(server.run({created}, shop.db.url().database).at(0).at(0)) == before);
  check_stops_until_recovered(shop, Node(shop.flags()));
}

TEST_CASE("a restore of a partitioned leaf_alloc is noticed", "[sql][pg]") {
  Shop shop;
  shop.db.run(testing_postgresql()
                  ? "ALTER TABLE leaf_alloc RENAME TO plain; CREATE TABLE leaf_alloc (LIKE plain "
                    "INCLUDING ALL) PARTITION BY HASH (biz_tag); CREATE TABLE part PARTITION OF "
                    "leaf_alloc FOR VALUES WITH (MODULUS 1, REMAINDER 0); INSERT INTO leaf_alloc "
                    "TABLE plain; DROP TABLE plain"
                  : "ALTER TABLE leaf_alloc PARTITION BY KEY (biz_tag) PARTITIONS 2");
  shop.draw_everything(Node(shop.flags()));
  const std::string dump = shop.db.dump();
  shop.draw_everything(Node(shop.flags()));
  // pg_dump cannot drop the key of a partition by itself.
  shop.db.run("DROP TABLE leaf_alloc");
  shop.db.load(dump);
  check_stops_until_recovered(shop, Node(shop.flags()));
}

TEST_CASE("a dump from just after a restore, before any lift, repeats nothing", "[sql][pg]") {
  const bool keeps_state = GENERATE(true, false);
  Shop shop;
  Node node(shop.flags());
  shop.draw(node, 10, "idle");
  const std::string first_dump = shop.db.dump();
  node.kill();
  shop.db.load(first_dump);
  const std::string second_dump = shop.db.dump();
  node.start();
  CHECK(shop.draw(node, 5000, "idle") > usual_gap);

  node.kill();
  shop.db.load(second_dump);
  if (!keeps_state) node.lose_state();
  node.start();
  if (!keeps_state) check_stops_until_recovered(shop, node);
  CHECK(shop.draw(node, 5000, "idle") > 2 * usual_gap);
}

TEST_CASE("after a restore, a node without a volume waits for one that has its state",
          "[sql][pg]") {
  Shop shop;
  Node witness(shop.flags());
  shop.draw_everything(witness);
  const std::string dump = shop.db.dump();
  shop.draw(witness, 40'000'000);
  shop.draw_everything(witness);
  witness.stop();
  shop.db.load(dump);

  const Node newcomer(shop.flags());
  CHECK(Shop::are_tags_stopped(newcomer));
  witness.start();
  wait_until("it goes on", [&] { return newcomer.draw("order").status != 409; });
  shop.draw(newcomer);
  newcomer.wait_for_status("/api/code/get/coupon", 200);
  shop.draw_coupons(newcomer);
  CHECK(Shop::are_bills_stopped(newcomer));
}

TEST_CASE("recover takes no new node for a witness, and repairs codes too", "[sql][pg]") {
  Shop shop;
  Node node(shop.flags());
  shop.draw_everything(node);
  const std::string dump = shop.db.dump();
  for (int i = 0; i < 10; ++i) shop.draw_everything(node);
  node.stop();
  node.lose_state();
  shop.db.load(dump);
  REQUIRE(shop.run({"init-db"}).exit_code == 0);
  node.start();

  const Finished refused = shop.run({"recover", "--node", address_of(node), "--apply"});
  CHECK(refused.exit_code == 1);
  CHECK_THAT(refused.output, has("STOPPED (for the code \"coupon\")") && has("does not guess"));
  CHECK_THAT(shop.run({"recover", "--above", "coupon=leaf_alloc.step"}).output, has("use --skip"));
  check_stops_until_recovered(shop, node);
}

TEST_CASE("a serial that the dump lacks, and that recover was not told of, stops", "[sql][pg]") {
  Shop shop;
  REQUIRE(shop.run({"init-db"}).exit_code == 0);
  const std::string dump = shop.db.dump();
  shop.draw_bills(Node(shop.flags()));
  shop.db.load(dump);
  REQUIRE(run_on(shop.db, {"recover", "--skip", "1000", "--apply"}).exit_code == 0);
  CHECK(Shop::are_bills_stopped(Node(shop.flags())));
}

TEST_CASE("a stopped serial names no number that another node has gone past", "[sql][pg]") {
  Shop shop;
  std::array nodes{Node(shop.flags()), Node(shop.flags())};
  shop.draw_bills(nodes[1]);
  const std::string dump = shop.db.dump();
  CHECK(shop.draw_bills(nodes[0], 126) == 127);
  nodes[0].kill();
  CHECK(shop.draw_bills(nodes[1], 30) == 157);
  nodes[1].kill();
  shop.db.load(dump);

  const std::string route = "/api/serial/get/bill?key=new";
  nodes[0].start();
  CHECK_THAT(nodes[0].get(route).body, has("Waiting") && has(std::to_string(nodes[1].port())));
  CHECK_THAT(shop.run({"recover", "--marks", nodes[1].state_dir()}).output,
             has("0157  STOPPED") && has("leafd serial resume 'bill'"));
  nodes[1].start();
  CHECK_THAT(final_reply(nodes[0], route).body,
             has("store_behind") && has("highest known is 0157"));
  CHECK_THAT(shop.run({"serial", "resume", "bill", "--after", "0127"}).output, has("after 0157"));
  CHECK(shop.draw_bills(nodes[0]) == 158);
}

}  // namespace leafd::test
