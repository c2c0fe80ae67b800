// Servers and proxies that speak MySQL's protocol, but are not quite MySQL. A proxy of ours, in
// front of a real server, imitates what their manuals describe.

#include <boost/algorithm/string/replace.hpp>
#include <csignal>

#include "base/file.h"
#include "support/catch.h"
#include "support/redis_server.h"
#include "support/restores.h"
#include "support/site.h"

namespace leafd::test {
namespace {

// Clears the flag CLIENT_MULTI_STATEMENTS in the login, which is the only packet with the number 1
// that a client sends.
std::string without_multi_statements(std::string packet) {
  if (packet.size() > 36 && packet[3] == 1) packet[6] &= ~1;
  return packet;
}

// Returns the marker of an error, its number with the low byte first, and the marker of its state.
std::string error_packet_start(int number) {
  return {'\xff', static_cast<char>(number % 256), static_cast<char>(number / 256), '#'};
}

}  // namespace

TEST_CASE("a reader that has only innodb_read_only on is passed over", "[sql]") {
  SqlServer reader;
  create_tables(reader.url("reader"));
  create_tables(SqlServer::shared().url("reader"));
  reader.signal(SIGTERM);
  wait_until("it has stopped", [&] { return !reader.is_running(); });
  reader.start({"--innodb-read-only"});
  const std::string url = url_text({reader.port(), SqlServer::shared().port()}, "reader");
  CHECK(Node(on_demand(url, {"segment.auto_create=true"})).next_id("order") == 1);
}

TEST_CASE("every scheme works one statement at a time, inside a transaction", "[sql]") {
  const bool is_detected = GENERATE(true, false);
  Database db;
  db.add_tag("order", 10);
  db.run("INSERT INTO sequence_id VALUES (NULL, 'order')");
  FaultProxy proxy(db.url().hosts.at(0).port);
  // A proxy that splits reads from writes would send the others to a replica.
  std::atomic<int> outside_transaction = 0;
  proxy.rewrite_requests([&](const std::string& packet) {
    thread_local bool is_inside = false;
    const auto holds = [&](const char* text) { return packet.find(text) != packet.npos; };
    is_inside = holds("START TRANSACTION") || (is_inside && !holds("COMMIT"));
    if (!is_inside && (holds("leaf_") || holds("@@read_only") || holds("SHOW GLOBAL")))
      ++outside_transaction;
    return without_multi_statements(packet);
  });
  const Args flags = on_demand(
      db.url_text(proxy.port()),
      {fmt::format("db_single_statements={}", !is_detected),
       R"(serial.formats=[{"name": "any", "store": "db", "keyed": true, "period": "never"}])"});
  const Node node(flags);
  CHECK(node.draw("order?count=25").ids() == ids_from(1, 25));
  CHECK(node.get(snowflake_route).status == 200);
  CHECK(node.get(serial_route + "?key=a").body == "0001");
  db.run("UPDATE leaf_alloc SET max_id = 1");
  CHECK(node.draw("order?count=10").ids().back() > usual_gap);
  CHECK(Node(flags + set({"segment.source=stub"})).draw("order?count=3").ids() == IdList{2, 3, 4});
  CHECK(outside_transaction == 0);
  CHECK((proxy.count("; SELECT 1") > 0) == is_detected);
}

TEST_CASE("a server that cannot show its replication is served, with a warning", "[sql]") {
  Database db;
  db.add_tag("order", 10);
  FaultProxy proxy(db.url().hosts.at(0).port);
  proxy.rewrite_requests([](std::string packet) {
    for (const char* word : {"SLAVES", "SLAVE", "REPLICA"})
      boost::replace_all(packet, word + std::string(" STATUS"), word + std::string(" STATUX"));
    return packet;
  });
  const Node node(on_demand(db.url_text(proxy.port())));
  CHECK(node.next_id("order") == 1);
  node.wait_for_log("cannot show its replication");
}

TEST_CASE("of all denials, only a missing privilege switches off the check for a replica",
          "[sql]") {
  const Database db;
  FaultProxy proxy(db.url().hosts.at(0).port);
  SqlUrl url = db.url();
  url.hosts.at(0).port = proxy.port();
  SqlSession session(mysql::hosts_of(url));
  // The proxy turns the check into a syntax error, and gives that error another number.
  proxy.rewrite_requests([](const std::string& packet) {
    return boost::replace_all_copy(packet, " STATUS", " STATUX");
  });
  const auto deny_with = [&](int number) {
    proxy.rewrite_replies([number](const std::string& reply) {
      return boost::replace_all_copy(reply, error_packet_start(1064), error_packet_start(number));
    });
  };

  SECTION("a proxy cannot log in to the server") {
    deny_with(1045);
    CHECK(session.execute("DO 0").failed_with(ErrorCode::access_denied));
    CHECK_FALSE(session.server().hides_replication);
  }
  SECTION("the user lacks the privilege") {
    deny_with(1227);
    CHECK(session.execute("DO 0"));
    CHECK(session.server().hides_replication);
  }
}

TEST_CASE("a login that is refused gets its real cause", "[sql]") {
  const auto [change, remedy] = GENERATE(table<std::string, std::string>({
      {"PASSWORD EXPIRE", "password has expired"},
      {"ACCOUNT LOCK", "ACCOUNT UNLOCK"},
      {"WITH MAX_USER_CONNECTIONS 1", "the account's limits"},
  }));
  Database db;
  SqlUrl url = db.url();
  url.user = url.database;
  const std::string user = url.user + "@'127.0.0.1'";
  db.run(fmt::format("CREATE USER {} IDENTIFIED BY '{}'", user, sql_password));
  db.run("GRANT ALL ON * TO " + user);
  db.run(fmt::format("ALTER USER {} {}", user, change));
  SqlSession first(mysql::hosts_of(url));
  std::ignore = first.execute("SELECT 1");
  CHECK_THAT(SqlSession(mysql::hosts_of(url)).execute("SELECT 1").error().detail, has(remedy));
}

TEST_CASE("a name that the table's character set cannot hold is an unknown tag",
          "[sql][contract]") {
  Database db;
  db.run("ALTER TABLE leaf_alloc CONVERT TO CHARACTER SET " +
         std::string(GENERATE("latin1", "utf8")));
  db.add_tag("order", 10);
  const Node node(on_demand(db.url_text(), {"segment.auto_create=true"}));
  CHECK(node.draw("%F0%9F%98%80").problem() == "404 unknown_tag");
}

TEST_CASE("a server's limit on the rows of a result hides no tag and no option", "[sql]") {
  Database db;
  for (const char* tag : {"a", "b"}) db.add_tag(tag, 10);
  db.run("INSERT INTO leaf_tag_option (biz_tag, id_limit) VALUES ('a', 55555), ('b', 77777)");
  db.run("SET GLOBAL sql_select_limit = 1");
  const Finished listed = run_on(db, {"tag", "list"});
  db.run("SET GLOBAL sql_select_limit = DEFAULT");
  CHECK_THAT(listed.output, has("55555") && has("77777"));
}

TEST_CASE("a table with a decimal counter and a numeric update_time is served", "[sql][pg]") {
  Database db;
  constexpr std::int64_t beyond_doubles = (std::int64_t{1} << 60) + 1;
  db.add_tag("order", 3, beyond_doubles);
  db.run("ALTER TABLE leaf_alloc DROP update_time");
  db.run("ALTER TABLE leaf_alloc ADD update_time BIGINT NOT NULL DEFAULT 20200101");
  db.run(testing_postgresql() ? "ALTER TABLE leaf_alloc ALTER max_id TYPE numeric(20)"
                              : "ALTER TABLE leaf_alloc MODIFY max_id DECIMAL(20)");
  CHECK_THAT(run_on(db, {"doctor"}).output, !has("FAIL") && !has("fills up"));
  const Node node(on_demand(db.url_text()));
  CHECK(node.draw("order?count=5").ids() == ids_from(beyond_doubles, 5));
  CHECK(db.number("SELECT update_time FROM leaf_alloc") == 20200101);
  CHECK_THAT(node.get("/db").body, has("order") && !has("2020-01-01"));

  db.run("ALTER TABLE leaf_alloc ALTER update_time DROP DEFAULT");
  CHECK_THAT(run_on(db, {"tag", "add", "user"}).output, has("update_time") && has("a default"));
}

TEST_CASE("doctor fails for a Redis user who may not run scripts, and passes with the manual's ACL",
          "[redis]") {
  const RedisServer redis(RedisServer::synced);
  const std::string page = must(read_file(SOURCE_DIR "/docs/databases.md"));
  std::string acl(cut(page.substr(page.find("ACL SETUSER")), '\n').first);
  REQUIRE(redis.cli(acl) == "OK");
  const Args flags = set({fmt::format("redis=redis://leafd:password@127.0.0.1:{}", redis.port()),
                          "segment.source=redis"});
  CHECK(run_leafd(Args{"doctor"} + flags).exit_code == 0);
  {
    const Node node(flags + set({"segment.auto_create=true", "segment.wait_ms=30000"}));
    CHECK(node.next_id("order") == 1);
    CHECK(node.get(serial_route).status == 200);
    const Response lock = node.post("/api/lock/acquire/stock?owner=test&ttl_ms=60000");
    CHECK(lock.status == 200);
  }
  redis.cli("ACL SETUSER leafd -@scripting");
  const Finished report = run_leafd(Args{"doctor"} + flags);
  CHECK(report.exit_code == 1);
  CHECK_THAT(report.output, has("FAIL  scripts") && has("ACL"));
}

}  // namespace leafd::test
