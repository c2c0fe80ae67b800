// What is particular to PostgreSQL. The tag [direct] keeps a test from running through PgBouncer.

#include <future>

#include "stores/backend.h"
#include "stores/postgresql/connection.h"
#include "stores/postgresql/parts.h"
#include "support/catch.h"
#include "support/postgresql.h"
#include "support/restores.h"
#include "support/site.h"
#include "support/stores.h"

namespace leafd::test {
namespace {

void change_setting(const SqlServer& server, const std::string& name, const std::string& value) {
  server.run({fmt::format("ALTER SYSTEM SET {} = '{}'", name, value)});
  server.run({"SELECT pg_reload_conf()"});
  wait_until("the server has it",
             [&] { return server.run({"SHOW " + name}).at(0).at(0) == value; });
}

// Makes a user who has every grant on what exists, but owns nothing. Returns that user's URL.
std::string add_plain_user(Database& db) {
  const std::string user = db.url().database;
  db.run(
      fmt::format("CREATE USER {0} PASSWORD '{1}'; GRANT ALL ON ALL TABLES IN SCHEMA public TO {0}",
                  user, sql_password));
  return fmt::format("postgresql://{0}:{1}@127.0.0.1:{2}/{0}", user, sql_password,
                     db.url().hosts.at(0).port);
}

}  // namespace

TEST_CASE("a reservation from PostgreSQL takes one round trip, for any number of tags", "[pg]") {
  Database db;
  for (const char* tag : {"a", "b"}) db.add_tag(tag, 10);
  FaultProxy proxy(db.url().hosts.at(0).port);
  const StoreOptions options;
  const BackendPointer backend = must(open_database(db.url_text(proxy.port()), options));
  const auto store = must(backend->open_counters())();
  must(store->list());
  std::atomic<int> round_trips = 0;
  proxy.rewrite_requests([&](const std::string& request) {
    ++round_trips;
    return request;
  });
  must(store->find(Args{"a", "b"}));
  CHECK(round_trips == 1);
  CHECK(must(must(must(store->reserve(std::vector<Claim>{{"a", 5}, {"b", 7}})).ranges.at(1))) ==
        Range{1, 7});
  CHECK(round_trips == 2);
}

TEST_CASE("locked rows on PostgreSQL delay no other tag", "[pg]") {
  Database db;
  for (int i = 0; i < 20; ++i) db.add_tag(std::to_string(i), 10);
  const Node node(on_demand(db.url_text()));
  db.run("BEGIN; UPDATE leaf_alloc SET max_id = 500 WHERE biz_tag::int < 16");
  std::vector<HttpClient> waiting;
  for (int i = 0; i < 16; ++i)
    waiting.emplace_back(node.port()).ask(segment_route + std::to_string(i));
  node.wait_for_log("holds the");
  for (int i = 16; i < 20; ++i) CHECK(node.next_id(std::to_string(i)) == 1);
  db.run("COMMIT");
  for (HttpClient& caller : waiting) CHECK(caller.read().ids() == IdList{500});
}

TEST_CASE("a crash loses no reservation, whatever the server's defaults", "[pg]") {
  SqlServer server({"--default_transaction_isolation=serializable", "--wal_writer_delay=10s",
                    "--standard_conforming_strings=off"});
  Database db(server);
  db.add_tag(hostile_tag, 10);
  change_setting(server, "synchronous_commit", "off");
  Node node(on_demand(db.url_text()));
  CHECK(node.draw(percent_encode(hostile_tag) + "?count=10").ids() == ids_from(1, 10));
  server.kill();
  node.kill();
  server.start();
  node.start();
  CHECK(node.next_id(percent_encode(hostile_tag)) == 11);
}

TEST_CASE("a range is dropped if its wait for the synchronous standby is cancelled", "[pg]") {
  SqlServer server({"--client_min_messages=error"});
  Database db(server);
  db.add_tag("order", 10);
  const Node node(
      on_demand(db.url_text(), {"db_timeout_seconds=60", "segment.refresh_seconds=3600"}));
  change_setting(server, "synchronous_standby_names", "absent");
  auto drawn = std::async(std::launch::async, [&] {
    IdList ids;
    // The server's processes learn of the setting one after another.
    while (ids.empty() || (ids.back() == std::ssize(ids) && ids.size() < 20'000))
      append({node.next_id("order"), 1}, ids);
    return ids;
  });
  const std::string waiters = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
  wait_until("a commit waits",
             [&] { return !db.run("SELECT pg_cancel_backend(pid) " + waiters).empty(); });
  wait_until("the node tries again", [&] { return db.number("SELECT count(*) " + waiters) > 0; });
  change_setting(server, "synchronous_standby_names", "");
  const IdList ids = drawn.get();
  // So is the range of the second try, which came over a connection that was not yet checked.
  CHECK(ids.back() == std::ssize(ids) + 20);
}

TEST_CASE("a node without state serves nothing from a dump that is half loaded", "[pg]") {
  Database db;
  db.add_tag("order", 10);
  const Args flags = on_demand(db.url_text());
  CHECK(Node(flags).next_id("order") == 1);
  const std::string dump = db.dump();
  const std::size_t half = dump.find("COPY public.leaf_node");
  REQUIRE(half != dump.npos);
  CHECK(Node(flags).next_id("order") == 11);

  db.load(dump.substr(0, half));
  const Node node(flags + set({"segment.wait_ms=300"}));
  node.wait_for_refusal(segment_route + "order",
                        "has no primary key; unless a dump is being loaded");
  CHECK(node.get(snowflake_route).status == 503);
  CHECK(db.number("SELECT (SELECT count(*) FROM leaf_layout) + count(*) FROM leaf_worker") == 0);
  db.load(dump.substr(half, dump.find("\\unrestrict") - half));
  CHECK(final_reply(node, segment_route + "order").problem() == "409 store_behind");
}

TEST_CASE("a node without state notices a truncated table, and a copy of the database",
          "[pg][direct]") {
  SqlServer& server = SqlServer::shared();
  const std::string name = server.take_new_database().database;
  const auto first_reply = [&](const std::string& database) {
    return Node(on_demand(url_text({server.port()}, database))).draw("order");
  };
  const std::string add_tag = "INSERT INTO leaf_alloc (biz_tag, step) VALUES ('order', 10)";
  server.run({add_tag}, name);
  CHECK(first_reply(name).body == "1");
  server.run({"VACUUM ANALYZE"}, name);
  CHECK(first_reply(name).body == "11");

  server.run({fmt::format("CREATE DATABASE {0}_copy TEMPLATE {0}", name)});
  CHECK(first_reply(name + "_copy").problem() == "409 store_behind");
  server.run({"TRUNCATE leaf_alloc", add_tag}, name);
  CHECK(first_reply(name).problem() == "409 store_behind");
}

TEST_CASE("a PostgreSQL that cannot be used stops the start, and doctor says why", "[pg]") {
  const auto [change, cause] = GENERATE(table<std::string, std::string>({
      {"DROP TABLE leaf_alloc", "leafd init-db"},
      {"ALTER TABLE leaf_alloc SET UNLOGGED", "ALTER TABLE leaf_alloc SET LOGGED"},
      {"ALTER TABLE leaf_worker SET UNLOGGED", "ALTER TABLE leaf_worker SET LOGGED"},
      {"ALTER TABLE leaf_alloc ALTER max_id TYPE text", "is of type text"},
      {"ALTER TABLE leaf_alloc ALTER max_id TYPE numeric(30, 2)", "is of type numeric(30,2)"},
      {"ALTER TABLE leaf_alloc ALTER step TYPE text", "compare the table"},
      {"ALTER TABLE leaf_alloc RENAME biz_tag TO key", R"(has no column "biz_tag")"},
      {"ALTER TABLE leaf_alloc RENAME TO t; CREATE VIEW leaf_alloc AS TABLE t", "is a view"},
      {R"(ALTER TABLE leaf_alloc RENAME TO "LEAF_ALLOC")", R"(it has "LEAF_ALLOC")"},
      {"CREATE SCHEMA shop; ALTER TABLE leaf_alloc SET SCHEMA shop", "in the schema shop"},
  }));
  Database db;
  db.run(change);
  const Finished refused = run_on(db, {"serve"});
  CHECK(refused.exit_code == 2);
  CHECK_THAT(refused.output, has(cause) && !has(sql_password));
  CHECK_THAT(run_on(db, {"doctor"}).output, has("FAIL") && has(cause));
  if (cause.find("it has") == 0) CHECK_THAT(run_on(db, {"init-db"}).output, has(cause));
}

TEST_CASE("a wrong password for PostgreSQL stops the start", "[pg]") {
  const Finished refused =
      run_leafd({"--db", fmt::format("postgres://leaf:hunter2@127.0.0.1:{}/postgres",
                                     SqlServer::shared().port())});
  CHECK(refused.exit_code == 2);
  CHECK_THAT(refused.output, has("check the user and password") && !has("hunter2"));
}

TEST_CASE("Leaf's table alone is served on PostgreSQL, under any name, and init-db keeps it",
          "[pg]") {
  Database db;
  db.run("DROP TABLE leaf_alloc, leaf_origin, leaf_node, leaf_stamp, leaf_tag_option");
  db.run(
      R"(CREATE TABLE "T ""ids" (id SERIAL PRIMARY KEY, biz_tag CHAR(20), max_id INT, step INT, before TEXT))");
  db.run(
      R"(INSERT INTO "T ""ids" (biz_tag, max_id, step) VALUES ('order', 500, 10), ('twice', 1, 1), ('twice', 7, 1))");
  const Args table = set({R"(segment.table=T "ids)"});
  const Node node(on_demand(db.url_text()) + table);
  CHECK(node.draw("order?count=10").ids() == ids_from(500, 10));
  CHECK_THAT(node.draw("twice").body, has("several rows"));
  CHECK(node.draw("a%00b").status < 500);
  CHECK_THAT(run_on(db, Args{"doctor"} + table).output, has("ADD UNIQUE (biz_tag)"));
  CHECK(run_on(db, Args{"init-db"} + table).exit_code == 0);
  CHECK(node.next_id("order") == 510);
}

TEST_CASE("init-db adds tables beside the old ones, and hides none", "[pg]") {
  Database db;
  db.add_tag("order", 10, 500);
  db.run("DROP TABLE leaf_stamp; CREATE SCHEMA leaf");  // It is first in the user's search path.
  CHECK(run_on(db, {"init-db"}).exit_code == 0);
  CHECK(db.number("SELECT count(*) FROM pg_tables WHERE schemaname = 'leaf'") == 0);
  CHECK(db.number("SELECT count(*) FROM public.leaf_stamp") == 1);
}

TEST_CASE("names keep their meaning in a database that is not UTF-8", "[pg]") {
  const SqlServer& server = SqlServer::shared();
  server.run({"CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0"});
  const std::string url = url_text({server.port()}, "latin");
  REQUIRE(run_leafd({"init-db", "--db", url}).exit_code == 0);
  server.run({"INSERT INTO leaf_alloc (biz_tag, step) VALUES ('café', 10)"}, "latin");
  const Node node(on_demand(
      url,
      {R"(serial.formats=[{"name": "any", "store": "db", "keyed": true, "period": "never"}])"}));
  CHECK(node.next_id(percent_encode("café")) == 1);
  CHECK(node.draw(percent_encode("订单")).problem() == "404 unknown_tag");
  CHECK(node.get(serial_route + "?key=" + percent_encode("订单")).body == "0001");
}

TEST_CASE("the documented grants are enough on PostgreSQL", "[pg][direct]") {
  Database db;
  db.add_tag("order", 10);
  const std::string user = db.url().database;
  db.run(fmt::format("CREATE USER {} PASSWORD '{}'", user, sql_password));
  const Args flags = on_demand(
      fmt::format("postgresql://{0}:{1}@127.0.0.1:{2}/{0}", user, sql_password,
                  db.url().hosts.at(0).port),
      {R"(serial.formats=[{"name": "any", "store": "db", "keyed": true, "period": "never"}])"});
  for (const char* grant :
       {"SELECT, INSERT ON leaf_layout, leaf_serial_key",
        "SELECT, INSERT, UPDATE ON leaf_worker, leaf_serial", "SELECT, UPDATE ON leaf_alloc",
        "SELECT ON leaf_tag_option", "SELECT, INSERT, UPDATE ON leaf_origin, leaf_node",
        "SELECT, INSERT, UPDATE ON leaf_stamp"}) {
    CHECK_THAT(run_leafd(flags).output, has("docs/databases.md"));
    db.run(fmt::format("GRANT {} TO {}", grant, user));
  }
  const Node node(flags);
  CHECK(node.next_id("order") == 1);
  CHECK(node.get(snowflake_route).status == 200);
  CHECK(node.get(serial_route + "?key=a").body == "0001");
  CHECK_THAT(run_leafd(Args{"doctor"} + flags).output, !has("FAIL") && !has("WARN"));
}

TEST_CASE("--above goes past a column's keys and its sequence", "[pg]") {
  Database db;
  db.run(R"(CREATE SCHEMA shop; CREATE TABLE shop."Orders" (id SERIAL, big BIGINT, name TEXT))");
  db.run(
      R"(INSERT INTO shop."Orders" (big) SELECT 7000 FROM generate_series(1, 900); DELETE FROM shop."Orders" WHERE id > 7)");
  const auto above = [&](const std::string& column) {
    return run_on(db, {"tag", "add", column, "--above", "shop.Orders." + column}).output;
  };
  CHECK_THAT(above("id"), has("or a default") && has("--id-limit 2147483647"));
  CHECK(db.max_id("id") == 901);
  CHECK_THAT(above("big"), !has("Warning"));
  CHECK(db.max_id("big") == 7001);
  CHECK_THAT(above("name"), has("not of an integer type"));
  CHECK_THAT(above("missing"), has("does not exist"));
}

TEST_CASE("a table that row-level security would filter is refused", "[pg]") {
  Database db;
  db.add_tag("order", 10);
  db.run("INSERT INTO leaf_tag_option (biz_tag, id_limit) VALUES ('order', 5)");
  db.run("CREATE TABLE orders AS SELECT 700 AS id");
  std::string url = add_plain_user(db);
  if (testing_pgbouncer()) {  // It knows only one user, who can take on the other's role.
    db.run(fmt::format("ALTER ROLE leaf IN DATABASE {0} SET role = {0}", db.url().database));
    db.run(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = "
        "current_database() AND pid <> pg_backend_pid()");
    url = db.url_text();
  }
  for (const auto& [table, command] :
       std::map<std::string, Args>{{"orders", {"tag", "add", "new", "--above", "orders.id"}},
                                   {"leaf_alloc", {"tag", "list"}},
                                   {"leaf_tag_option", {"tag", "list"}},
                                   {"leaf_stamp", {"tag", "list"}},
                                   {"leaf_node", {"status"}}}) {
    db.run(fmt::format("ALTER TABLE {} ENABLE ROW LEVEL SECURITY", table));
    const Finished refused = run_leafd(command + Args{"--db", url});
    CHECK(refused.exit_code != 0);
    CHECK_THAT(refused.output, has("row-level security") && has(table) && has("BYPASSRLS"));
    db.run(fmt::format("ALTER TABLE {} DISABLE ROW LEVEL SECURITY", table));
  }
  CHECK(db.number("SELECT count(*) FROM leaf_alloc") == 1);

  const Node node(on_demand(url, {"segment.wait_ms=300"}));
  node.wait_for_status(segment_route + "order", 200);
  db.run("ALTER TABLE leaf_tag_option ENABLE ROW LEVEL SECURITY");
  CHECK(node.draw("order?count=10").status != 200);
}

TEST_CASE("--above is refused without the grant on a sequence", "[pg][direct]") {
  Database db;
  db.run(
      "CREATE TABLE owner (id SERIAL); CREATE TABLE orders (id INT); CREATE SEQUENCE orders_seq");
  const std::string url = add_plain_user(db);
  for (const auto& [column, sequence] : std::map<std::string, std::string>{
           {"owner.id", "owner_id_seq"}, {"orders.id", "orders_seq"}}) {
    CHECK_THAT(run_leafd({"tag", "add", column, "--above", column, "--db", url}).output,
               has(sequence) && has("grant SELECT"));
  }
  CHECK(db.number("SELECT count(*) FROM leaf_alloc") == 0);
}

TEST_CASE("a silent synchronous standby holds one backend, however often a store tries", "[pg]") {
  SqlServer server;
  Database db(server);
  for (const char* tag : {"a", "b"}) db.add_tag(tag, 10);
  StoreOptions options;
  options.timeout = 1s;
  const BackendPointer backend = must(open_database(db.url_text(), options));
  const auto store = must(backend->open_counters())();
  change_setting(server, "synchronous_standby_names", "absent");
  const auto count_waiters = [&] {
    return db.number("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
  };
  wait_until("a commit waits", [&] { return !reserve(*store, {"a", 10}) && count_waiters() > 0; });
  CHECK_THAT(reserve(*store, {"b", 10}).error().detail, has("synchronous standby"));
  CHECK_FALSE(store->add({"c", 1, 10}));
  CHECK(count_waiters() == 1);
  CHECK(store->list());

  change_setting(server, "synchronous_standby_names", "");
  wait_until("the commit ends", [&] { return count_waiters() == 0; });
  CHECK(range_from(*store, {"b", 10}) == Range{1, 10});
}

TEST_CASE("a write that timed out behind an earlier commit is not sent again", "[pg]") {
  Database db;
  db.add_tag("order", 10);
  FaultProxy proxy(db.url().hosts.at(0).port);
  SqlUrl url = must(postgresql::parse_database_url(db.url_text(proxy.port())));
  url.timeout = 30s;  // Only a failure within this time could be taken for a stale connection.
  SqlHosts hosts = postgresql::hosts_of(url, "leaf_alloc");
  std::int64_t session_lock = 0;
  hosts.connect = [&, connect = hosts.connect](const SqlUrl& own, std::int64_t number) {
    session_lock = number;
    return connect(own, number);
  };
  SqlSession session(hosts);
  must(session.execute("SELECT 1"));

  // This holds the session's lock, as a commit would that waits for a standby.
  db.run(fmt::format("BEGIN; SELECT pg_advisory_xact_lock({})", session_lock));
  const std::string update = "UPDATE leaf_alloc SET max_id = max_id + 10";
  const Status written = session.execute(update);
  REQUIRE_FALSE(written);
  CHECK_THAT(written.error().detail, has("has not finished an earlier commit"));
  CHECK(proxy.count(update) == 1);
}

TEST_CASE("counters of other exact types are served on PostgreSQL, beside rows that are not",
          "[pg]") {
  const std::string type = GENERATE("numeric", "counter");
  Database db;
  for (const char* tag : {"order", "beyond"}) db.add_tag(tag, 10, 500);
  db.run("CREATE DOMAIN counter AS numeric(30); ALTER TABLE leaf_alloc ALTER max_id TYPE " + type);
  db.run("UPDATE leaf_alloc SET max_id = 1e25, update_time = 'infinity' WHERE biz_tag = 'beyond'");
  const StoreOptions options;
  const BackendPointer backend = must(open_database(db.url_text(), options));
  const auto store = must(backend->open_counters())();
  CHECK(must(store->list()).rows.size() == 2);
  const auto ranges = must(store->reserve(std::vector<Claim>{{"beyond", 5}, {"order", 5}})).ranges;
  CHECK_FALSE(must(ranges.at(0)));
  CHECK(must(must(ranges.at(1))) == Range{500, 5});
}

TEST_CASE(
    "a node passes over a read-only PostgreSQL, and does not choose between two writable ones",
    "[pg][direct]") {
  SqlServer other;
  const Database db;
  create_tables(other.url(db.url().database));
  const Args flags =
      set({"db=" + url_text({other.port(), db.url().hosts.at(0).port}, db.url().database),
           "segment.auto_create=true", "segment.wait_ms=500"});
  const Node node(flags);
  node.wait_for_refusal(segment_route + "order", "are writable");
  CHECK_THAT(node.draw("order").body, has("are writable") && has("default_transaction_read_only"));
  change_setting(other, "default_transaction_read_only", "on");
  node.wait_for_status(segment_route + "order", 200);
  CHECK(other.run({"TABLE leaf_alloc"}, db.url().database).empty());
}

}  // namespace leafd::test
