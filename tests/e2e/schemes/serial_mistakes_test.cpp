// Slips in a serial's name, in its format or in the store's clock, none of which may cost a number.

#include <cctz/civil_time.h>

#include "support/catch.h"
#include "support/fake_clock.h"
#include "support/redis_server.h"
#include "support/restores.h"

namespace leafd::test {
namespace {

const std::string receipt_route = "/api/serial/get/receipt";

Args receipts(const std::string& fields, const std::string& name = "receipt") {
  return set({fmt::format(R"(serial.formats=[{{"name": "{}", {}}}])", name, fields)});
}

const Args wrong_clocks{"+3650d", "-3650d"};

std::int64_t year_of(const std::string& serial) {
  return std::stoll(serial.substr(0, 4));
}

// Serials on Redis may run a few seconds ahead of the clock.
std::int64_t this_year() {
  return (cctz::civil_second() + unix_ms() / 1000 + 60).year();
}

void check_wrong_clock_leaves_no_trace(const Node& node, const FakeClock& clock,
                                       const std::string& query) {
  const std::string first = final_reply(node, receipt_route + query + "1").body;
  for (const std::string& offset : wrong_clocks) {
    CAPTURE(offset);
    clock.set(offset);
    Response refusal;
    wait_until("the store answers", [&] {
      refusal = node.get(receipt_route + query + "2");
      return refusal.status == 200 || refusal.problem() != "503 store_unavailable";
    });
    CHECK(refusal.problem() == "503 clock_behind");
    CHECK_THAT(refusal.body,
               has(offset.starts_with('+') ? "ahead of this node" : "behind this node"));
  }
  clock.set("+0");
  CHECK(final_reply(node, receipt_route + query + "2").body == first.substr(0, 4) + "0002");
}

}  // namespace

TEST_CASE("a key that would not be honoured is refused", "[redis]") {
  const RedisServer redis(RedisServer::synced);
  const Node node(redis.flags() + receipts(R"("keyed": true, "period": "never")"));
  CHECK(final_reply(node, receipt_route + "?key=a").body == "0001");
  for (const char* target : {"/api/serial/get/reciept?key=a", "/api/serial/get/reciept?key="})
    CHECK(node.get(target).problem() == "400 bad_request");
  CHECK_THAT(node.get("/api/serial/get/reciept?key=a").body,
             has("no keyed serial") && has("reciept"));
  CHECK(redis.cli("KEYS *reciept*").empty());
}

TEST_CASE("a serial that cannot be served is given the remedy that fits") {
  const Node node(set({R"(serial.formats=[{"name": "receipt", "keyed": true},
                                          {"name": "note", "prefix": "N"}])"}));
  for (const char* target : {"/api/serial/get/reciept?key=a", "/api/serial/list/reciept"}) {
    CHECK(node.get(target).problem() == "404 unknown_tag");
    CHECK_THAT(node.get(target).body, has("add it to serial.formats") && !has("redis"));
  }
  CHECK_THAT(node.get("/api/serial/get/note").body, has("store of its format to db"));
  CHECK_THAT(Node().get(receipt_route).body, has("disabled") && has("serial.formats"));
}

TEST_CASE("a serial's format binds from its first number", "[sql][pg]") {
  Database db;
  const Args on_db = set({"db=" + db.url_text()});
  const std::string is_keyed = GENERATE(R"(, "keyed": true)", R"(, "store": "db")");
  const std::string query = is_keyed.find("keyed") == is_keyed.npos ? "" : "?key=a";
  const Node mistyped(on_db + receipts(R"("prefix": "RCTP", "period": "never")" + is_keyed));
  wait_until("the format is recorded",
             [&] { return db.number("SELECT COUNT(*) FROM leaf_serial") > 0; });
  const Node corrected(on_db + receipts(R"("prefix": "RCPT", "period": "never")" + is_keyed));
  CHECK(final_reply(corrected, receipt_route + query).body == "RCPT0001");
  CHECK(final_reply(mistyped, receipt_route + query).problem() == "409 layout_mismatch");
}

TEST_CASE("a format that lacked its store on a node without Redis can be corrected") {
  const TempDir state;
  const auto flags = [&](const std::string& store) {
    return set({"state_dir=" + state.path(),
                R"(serial.formats=[{"name": "other", "keyed": true},
                                   {"name": "receipt", "period": "never")" +
                    store + "}]"});
  };
  CHECK(Node(flags("")).get(receipt_route).problem() == "404 disabled");
  CHECK(Node(flags(R"(, "store": "db")")).get(receipt_route).body == "0001");
}

TEST_CASE("a serial that is renamed does not issue its texts again", "[sql][pg]") {
  const Database db;
  const Args on_db = set({"db=" + db.url_text()});
  const std::string format = R"("prefix": "R", "period": "never", "keyed": true)";
  CHECK(final_reply(Node(on_db + receipts(format, "bill")), "/api/serial/get/bill?key=a").body ==
        "R0001");
  const Response refusal = final_reply(Node(on_db + receipts(format)), receipt_route + "?key=b");
  CHECK_THAT(refusal.body, has("layout_mismatch") && has("could repeat the texts") && has("bill"));
  CHECK_THAT(run_leafd(Args{"doctor"} + on_db + receipts(format)).output, has("could repeat"));
  const Node allowed(on_db + receipts(format + R"(, "allow_overlap": true)"));
  CHECK(final_reply(allowed, receipt_route + "?key=b").body == "R0001");
}

TEST_CASE("a new name whose stop ends with its period repeats no other name's text", "[sql][pg]") {
  Database db;
  const Args on_db = set({"db=" + db.url_text()});
  const std::string format = R"("prefix": "R", "period": "year", "store": "db")";
  CHECK(final_reply(Node(on_db + receipts(format, "bill")), "/api/serial/get/bill").status == 200);
  // The name has issued nothing, and was stopped in 2020.
  db.run(R"(INSERT INTO leaf_serial VALUES
            ('receipt', 1, 'store=db period=year width=4 keyed=false prefix="R"', 0, 0, 0, 0, 2020, 0))");
  CHECK(final_reply(Node(on_db + receipts(format)), receipt_route).problem() ==
        "409 layout_mismatch");
}

TEST_CASE("a serial that is renamed, and so lands on Redis, repeats no text", "[redis]") {
  const RedisServer redis(RedisServer::synced);
  const TempDir dir;
  const Args flags = redis.flags({"db=sqlite:" + dir / "ids"});
  const std::string format = R"("prefix": "R", "period": "never")";
  CHECK(final_reply(Node(flags + receipts(format + R"(, "store": "db")", "bill")),
                    "/api/serial/get/bill")
            .body == "R0001");
  CHECK_THAT(final_reply(Node(flags + receipts(format)), receipt_route).body, has("could repeat"));
}

TEST_CASE("correcting a format does not end the stop after a loss", "[sql][pg]") {
  Database db;
  const Args on_db = set({"db=" + db.url_text()});
  Node(on_db + receipts(R"("period": "year", "store": "db")")).get("/readyz");
  db.run("UPDATE leaf_serial SET lost_in = 2026");
  const Args corrected = on_db + receipts(R"("period": "day", "store": "db")");
  const Node node(corrected);
  CHECK(final_reply(node, receipt_route).status == 409);
  CHECK(run_leafd(Args{"serial", "resume", "receipt", "--nothing-lost"} + corrected).exit_code ==
        0);
  CHECK(final_reply(node, receipt_route).body.ends_with("0001"));
}

TEST_CASE("a Redis that starts with a wrong date keeps no trace of it", "[faketime]") {
  const FakeClock clock;
  clock.set(wrong_clocks.front());
  const RedisServer redis(RedisServer::synced, clock.launcher());
  const Node node(redis.flags());
  CHECK_THAT(node.post("/api/lock/acquire/a?owner=o&ttl_ms=1").body, has("ahead of this node"));
  CHECK(node.get(serial_route).status == 503);
  clock.set("+0");
  CHECK(year_of(final_reply(node, serial_route).body) <= this_year());
}

TEST_CASE("a database with a wrong date issues no serial, and keeps no trace", "[faketime]") {
  const FakeClock clock;
  SqlServer server({}, clock.launcher());
  Database db(server);
  db.add_tag("order", 10);
  const Args flags = on_demand(db.url_text(), {"segment.wait_ms=2000"}) +
                     receipts(R"("period": "year", "keyed": true)");
  const Node node(flags);
  const Node peer(flags);
  check_wrong_clock_leaves_no_trace(node, clock, "?key=");
  CHECK(db.number("SELECT COUNT(*) FROM leaf_node") == 2);
  CHECK(final_reply(peer, segment_route + "order").body == "1");
}

TEST_CASE("a Redis with a wrong date issues no serial, and keeps no trace", "[faketime]") {
  const FakeClock clock;
  const RedisServer redis(RedisServer::synced, clock.launcher());
  const Node node(redis.flags({"segment.wait_ms=4000"}) +
                  receipts(R"("period": "never", "prefix": "RCPT")"));
  check_wrong_clock_leaves_no_trace(node, clock, "?n=");

  clock.set(wrong_clocks.front());
  CHECK(node.post("/api/lock/acquire/a?owner=o&ttl_ms=1").status == 200);
  clock.set("+0");
  CHECK(year_of(final_reply(node, serial_route).body) <= this_year());
}

}  // namespace leafd::test
