// Tables, grants and stores that are not what the settings take them for.

#include "stores/sqlite/backend.h"
#include "support/catch.h"
#include "support/restores.h"

namespace leafd::test {

TEST_CASE("every command points to a table of counters that has another name", "[sql]") {
  const std::string table = GENERATE("LEAF_ALLOC", "t_leaf_alloc");
  Database db;
  db.add_tag("order", 10, 5000);
  db.run("RENAME TABLE leaf_alloc TO " + table);
  for (const Args& command : {Args{"serve"}, {"init-db"}, {"tag", "add", "order"}, {"doctor"}}) {
    const Finished refused = run_on(db, command);
    CHECK(refused.exit_code != 0);
    CHECK_THAT(refused.output, has('"' + table + '"') && has("segment.table"));
  }
  CHECK(run_on(db, {"init-db", "--set=segment.table=" + table}).exit_code == 0);
  CHECK(db.run("SHOW TABLES").size() == 11);
  CHECK(Node(on_demand(db.url_text(), {"segment.table=" + table})).next_id("order") == 5000);
}

TEST_CASE("a tag with two rows is refused, and its rows are left alone", "[sql]") {
  Database db;
  db.run(
      "ALTER TABLE leaf_alloc ADD shop INT DEFAULT 1, DROP PRIMARY KEY, ADD PRIMARY KEY (shop, "
      "biz_tag)");
  db.run(
      "INSERT INTO leaf_alloc (shop, biz_tag, max_id, step) VALUES (1, 'order', 500, 10), "
      "(2, 'order', 7, 10), (1, 'user', 1, 10)");
  const Node node(on_demand(db.url_text()));
  CHECK(node.next_id("user") == 1);
  CHECK_THAT(node.draw("order").body, has("bad_tag_row") && has("several rows"));
  CHECK_THAT(run_on(db, {"tag", "set", "order", "--max-id", "900"}).output, has("several rows"));
  CHECK(db.number("SELECT SUM(max_id) FROM leaf_alloc WHERE biz_tag = 'order'") == 507);
}

TEST_CASE("a column of the operator's own does not upset the listing", "[sql][pg]") {
  Database db;
  db.run("ALTER TABLE leaf_alloc ADD shard INT DEFAULT 1");
  for (const char* tag : {"order", "user"}) db.add_tag(tag, 10);
  CHECK(Node(on_demand(db.url_text())).metric("leafd_tags") == 2);
}

TEST_CASE("a table of another shape is served exactly, or refused with the cause", "[sql]") {
  const auto [change, cause] = GENERATE(table<std::string, std::string>({
      {"MODIFY max_id DECIMAL(20, 0)", ""},
      {"MODIFY max_id BIGINT UNSIGNED", ""},
      {"MODIFY max_id VARCHAR(30)", R"("max_id" of "leaf_alloc" is of type varchar(30))"},
      {"MODIFY max_id DOUBLE", "is of type double"},
      {"MODIFY max_id DECIMAL(30, 2)", "is of type decimal(30,2)"},
      {"CHANGE biz_tag `key` VARCHAR(128)", R"(has no column "biz_tag")"},
  }));
  Database db;
  constexpr std::int64_t beyond_doubles = (std::int64_t{1} << 60) + 1;
  db.add_tag("order", 3, beyond_doubles);
  db.run("ALTER TABLE leaf_alloc " + change);
  const Finished report = run_on(db, {"doctor"});
  CHECK(report.exit_code == (cause.empty() ? 0 : 1));
  if (cause.empty()) {
    CHECK(Node(on_demand(db.url_text())).draw("order?count=5").ids() ==
          ids_from(beyond_doubles, 5));
    CHECK(db.max_id("order") == beyond_doubles + 6);
  } else {
    CHECK_THAT(report.output, has(cause) && !has("ADD UNIQUE"));
    CHECK_THAT(run_on(db, {"serve"}).output, has(cause));
  }
}

TEST_CASE("a view is served, and doctor says what it hides", "[sql]") {
  Database db;
  db.add_tag("order", 10, 500);
  db.rename_table("leaf_alloc", "counters");
  db.run("CREATE VIEW leaf_alloc AS SELECT * FROM counters");
  CHECK(Node(on_demand(db.url_text())).next_id("order") == 500);
  const Finished report = run_on(db, {"doctor"});
  CHECK(report.exit_code == 0);
  CHECK_THAT(report.output, has("is a view") && !has("ALTER TABLE"));
}

TEST_CASE("a node that has lost its db does not start its tags again on SQLite", "[sql]") {
  Database db;
  const Args creates = set({"segment.auto_create=true"});
  Node node(on_demand(db.url_text()) + creates);
  CHECK(node.next_id("order") == 1);
  node.stop();
  const Args same_state{"--state-dir", node.state_dir()};
  for (const Args& flags : {creates, {}, creates + Args{"--db", Database().url_text()}}) {
    const Finished refused = run_leafd(same_state + flags);
    CHECK(refused.exit_code == 2);
    CHECK_THAT(refused.output,
               has(fmt::format("leaf_alloc on 127.0.0.1:{}", SqlServer::shared().port())));
  }
  CHECK_THAT(run_leafd(same_state).output, has("leafd.sqlite"));
  CHECK_FALSE(std::filesystem::exists(node.state_dir() + "/leafd.sqlite"));
  // An explicit move is no accident, and makes none safe later.
  CHECK(Node(same_state + Args{"--db", "sqlite:"}).next_id("leaf-segment-test") == 1);
  CHECK(run_leafd(same_state).exit_code == 2);
  node.start();
}

TEST_CASE("init-db needs no more than CREATE", "[sql]") {
  SqlServer& server = SqlServer::shared();
  server.run({"CREATE USER maker@'127.0.0.1'", "GRANT CREATE ON made.* TO maker@'127.0.0.1'"});
  const Finished made =
      run_leafd({"init-db", "--db", fmt::format("mysql://maker@127.0.0.1:{}/made", server.port())});
  CHECK(made.exit_code == 0);
  CHECK(server.run({"SHOW TABLES FROM made"}).size() == 10);
}

TEST_CASE("a node that may not make its tables prints them, and the documented grants are enough",
          "[sql]") {
  Database db;
  db.add_tag("order", 1);
  db.run("INSERT INTO leaf_tag_option (biz_tag, id_limit) VALUES ('order', 2)");
  db.run("DROP TABLE leaf_origin, leaf_node, leaf_stamp");
  const std::string user = db.url().database + "@'127.0.0.1'";
  db.run(fmt::format("CREATE USER {} IDENTIFIED BY '{}'", user, sql_password));
  for (const char* grant : {"SELECT, UPDATE ON leaf_alloc", "SELECT ON leaf_tag_option"})
    db.run(fmt::format("GRANT {} TO {}", grant, user));
  const std::string url = fmt::format("mysql://{0}:{1}@127.0.0.1:{2}/{0}", db.url().database,
                                      sql_password, SqlServer::shared().port());
  const Finished refused = run_leafd({"--db", url});
  CHECK(refused.exit_code == 2);
  CHECK_THAT(refused.output, has("segment.marks_only") && has("docs/databases.md"));

  db.load(refused.output.substr(refused.output.find("\n\n")));
  for (const char* table : {"leaf_origin", "leaf_node", "leaf_stamp"}) {
    CHECK(run_leafd({"--db", url}).exit_code == 2);
    db.run(fmt::format("GRANT SELECT, INSERT, UPDATE ON {} TO {}", table, user));
  }
  const Node node(on_demand(url, {"segment.wait_ms=500"}));
  CHECK(final_reply(node, segment_route + "order").body == "1");
  CHECK(db.number("SELECT COUNT(*) FROM leaf_stamp") == 1);
  CHECK(final_reply(node, segment_route + "order?count=2").problem() == "409 exhausted");

  db.run("REVOKE SELECT ON leaf_tag_option FROM " + user);
  wait_until("the node says so", [&] {
    const Response reply = node.draw("order?count=2");
    REQUIRE(reply.status != 200);
    return reply.body.find("lost its grants") != std::string::npos;
  });
}

TEST_CASE("in SQLite, a name that is not UTF-8 does not disturb the tag U+FFFD") {
  const TempDir dir;
  const auto store = sqlite::open_stores(std::make_shared<sqlite::Database>(dir / "ids"))();
  must(store->add({"\xff", 5000, 10}));
  must(store->add({"\xef\xbf\xbd", 1, 10}));
  Node node(on_demand("sqlite:" + dir / "ids"));
  node.stop();
  node.start();
  CHECK(node.next_id("%EF%BF%BD") == 1);
}

}  // namespace leafd::test
