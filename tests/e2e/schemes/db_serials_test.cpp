#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/fake_clock.h"
#include "support/redis_server.h"
#include "support/restores.h"
#include "support/site.h"

namespace leafd::test {
namespace {

const std::string bill_route = "/api/serial/get/bill";
const std::string bill_list = "/api/serial/list/bill";
const std::string plain_bills = R"("store": "db", "prefix": "B", "period": "never")";
const std::string keyed_bills = plain_bills + R"(, "keyed": true)";

// The setting that gives the serial `bill` this format.
std::string bills(const std::string& fields) {
  return fmt::format(R"(serial.formats=[{{"name": "bill", {}}}])", fields);
}

Response bill_for(const Node& node, const std::string& key) {
  return node.get(bill_route + "?key=" + percent_encode(key));
}

// Retries a 503, as a caller would.
Response next_bill(const Node& node, const std::string& query = "") {
  Response reply;
  wait_until("it answers", [&] { return (reply = node.get(bill_route + query)).status != 503; });
  return reply;
}

Finished resume_bills(const Args& flags, const Args& how) {
  return run_leafd(Args{"serial", "resume", "bill"} + how + flags);
}

void check_keyed_serials(const Node& first, const Node& second) {
  const Args keys{"a", "A", "a ", "007", "7", "é", "e", hostile_tag, std::string(255, 'k')};
  for (const Node* node : {&first, &second}) {
    for (std::size_t i = 0; i < keys.size(); ++i)
      CHECK(bill_for(*node, keys[i]).body == fmt::format("B{:04}", i + 1));
  }
  CHECK(first.get(bill_route + "?key=a+&format=json").body == R"({"ids":["B0003"]})");
  for (const std::string& query : Args{"", "?key=", "?key=%ff", "?key=%zz", "?key=new&count=2",
                                       "?key=" + std::string(256, 'k')})
    CHECK(first.get(bill_route + query).problem() == "400 bad_request");

  const auto page =
      nlohmann::json::parse(second.get(bill_list + "?offset=7&limit=5").body)["serials"];
  REQUIRE(page.size() == 2);
  CHECK(page[0]["serial"] == "B0008");
  CHECK(page[0]["key"] == hostile_tag);
  CHECK(page[0]["time"].get<std::string>().size() == std::size("2027-01-01T00:00:00.000Z") - 1);
  CHECK(first.get(bill_list + "?offset=9").body == R"({"serials":[]})");
  for (const char* query : {"?limit=0", "?limit=1001", "?offset=-1", "?offset=x"})
    CHECK(first.get(bill_list + query).problem() == "400 bad_request");
}

}  // namespace

TEST_CASE("a key keeps its serial in the SQLite file") {
  const Node node(set({bills(keyed_bills)}));
  check_keyed_serials(node, node);
}

TEST_CASE("nodes that share counters may not each keep serials in a file of their own") {
  const Finished node =
      run_leafd(set({bills(keyed_bills), "redis=redis://127.0.0.1:1", "segment.source=redis"}));
  CHECK(node.exit_code == 2);
  CHECK_THAT(node.output, has("a database that all nodes share"));
}

TEST_CASE("a key gets the same serial on every node", "[sql][pg]") {
  const Database db;
  const Args flags = set({bills(keyed_bills), "db=" + db.url_text(), "segment.wait_ms=30000"});
  check_keyed_serials(Node(flags), Node(flags));
}

TEST_CASE("a far page of a list is right, and is found without counting to it", "[sql][pg]") {
  Database db;
  const auto add_rows = [&](std::int64_t first, std::int64_t count) {
    std::vector<std::string> rows;
    for (const std::int64_t n : ids_from(first, count))
      rows.push_back(fmt::format("('bill', {0}, 'k{0}', 0)", n));
    db.run(fmt::format("INSERT INTO leaf_serial_key VALUES {}", fmt::join(rows, ", ")));
  };
  FaultProxy proxy(db.url().hosts.at(0).port);
  const Node node(set({bills(keyed_bills), "db=" + db.url_text(proxy.port())}));
  CHECK(next_bill(node, "?key=k1").body == "B0001");
  add_rows(11, 4990);  // As after a restore, the list has a hole.
  const auto page_at = [&](int offset, int limit = 1) {
    const Response page = node.get(fmt::format("{}?offset={}&limit={}", bill_list, offset, limit));
    return nlohmann::json::parse(page.body).at("serials");
  };
  wait_until("the last page needs no long count", [&] {
    const int before = proxy.count("OFFSET 4990");
    REQUIRE(page_at(4990).at(0)["serial"] == "B5000");
    return proxy.count("OFFSET 4990") == before;
  });
  for (const int offset : {1, 999, 1000, 1001, 4000})
    CHECK(page_at(offset).at(0)["serial"] == fmt::format("B{:04}", offset + 10));
  CHECK(page_at(4991).empty());

  add_rows(2, 9);
  std::vector<std::string> listed;
  for (int offset = 0; offset < 5000; offset += 1000) {
    for (const nlohmann::json& entry : page_at(offset, 1000)) listed.push_back(entry["serial"]);
  }
  CHECK(std::set(listed.begin(), listed.end()).size() == 5000);
}

TEST_CASE("a key of any bytes delays and fails no other key in its commit", "[sql][pg]") {
  Site site({bills(keyed_bills), "segment.wait_ms=30000"});
  CHECK(next_bill(site.node, "?key=first").body == "B0001");
  site.proxy.delay(20ms);
  std::vector<HttpClient> callers;
  for (const char* key : {"a", "%00", "b", "%F0%9F%98%80", "'%5C", "c"})
    callers.emplace_back(site.node.port()).ask(bill_route + "?key=" + key);
  for (HttpClient& caller : callers) CHECK(caller.read().status == 200);
}

TEST_CASE("a full counter is exhausted, and its keys are still answered") {
  const Node keyed(set({bills(keyed_bills + R"(, "width": 1)")}));
  std::map<int, int> statuses;
  std::vector<HttpClient> callers;
  for (int i = 0; i < 12; ++i)
    callers.emplace_back(keyed.port()).ask(fmt::format("{}?key={}", bill_route, i));
  for (HttpClient& caller : callers) ++statuses[caller.read().status];
  CHECK(statuses == std::map<int, int>{{200, 9}, {409, 3}});
  const std::string first_key =
      nlohmann::json::parse(keyed.get(bill_list).body)["serials"][0]["key"];
  CHECK(bill_for(keyed, first_key).body == "B1");

  const Node plain(set({bills(plain_bills + R"(, "width": 1)")}));
  CHECK(plain.get(bill_route + "?count=7").body.ends_with("B6\nB7\n"));
  CHECK(plain.get(bill_route + "?count=3").problem() == "409 exhausted");
  CHECK(plain.get(bill_route + "?count=2").body == "B8\nB9\n");
  CHECK(plain.get(bill_route + "?key=a").problem() == "400 bad_request");
  CHECK(plain.get(bill_list).problem() == "400 bad_request");
}

TEST_CASE("serials by the second wait for the next one when it is full") {
  const Node node(set({bills(R"("store": "db", "width": 1)"), "segment.wait_ms=30000"}));
  const IdList first = node.get(bill_route + "?count=9").ids();
  const IdList second = node.get(bill_route + "?count=9").ids();
  CHECK(first.front() % 10 == 1);
  CHECK(second.front() > first.back());
}

TEST_CASE("callers who arrive together share a commit", "[sql]") {
  const bool is_keyed = GENERATE(true, false);
  Site site({bills(is_keyed ? keyed_bills : plain_bills), "segment.wait_ms=30000"});
  const auto commits = [&] {
    const char* counter = is_keyed ? "Com_commit" : "Com_update";
    return integer(site.db.run(fmt::format("SHOW GLOBAL STATUS LIKE '{}'", counter)).at(0).at(1));
  };
  const auto target = [&](int caller) {
    return is_keyed ? fmt::format("{}?key={}", bill_route, caller) : bill_route;
  };
  CHECK(site.node.get(target(0)).body == "B0001");
  const std::int64_t before = commits();
  site.proxy.delay(50ms);
  std::vector<HttpClient> callers;
  for (int i = 1; i <= 64; ++i) callers.emplace_back(site.node.port()).ask(target(i));
  std::set<std::string> serials;
  for (HttpClient& caller : callers) serials.insert(caller.read().body);
  CHECK(serials.size() == 64);
  CHECK(*serials.rbegin() == "B0065");
  CHECK(commits() - before <= 16);
}

TEST_CASE("after a restore, serials are refused until they are resumed", "[sql][pg]") {
  const bool is_keyed = GENERATE(true, false);
  const std::string restore = GENERATE("dump", "rows", "no row");
  CAPTURE(is_keyed, restore);
  Database db;
  const Args flags = set({bills(is_keyed ? keyed_bills : plain_bills), "db=" + db.url_text()});
  const auto query = [&](int n) { return is_keyed ? fmt::format("?key={}", n) : ""; };
  Node node(flags);
  CHECK(next_bill(node, query(1)).body == "B0001");
  const std::string dump = db.dump();
  CHECK(next_bill(node, query(2)).body == "B0002");
  node.kill();

  if (restore == "dump") {
    db.load(dump);
    node.lose_state();
  } else {
    db.run("DELETE FROM leaf_serial_key WHERE serial_number > 1");
    db.run(restore == "rows" ? "UPDATE leaf_serial SET last_serial = 1"
                             : "DELETE FROM leaf_serial");
  }
  node.start();
  const Response refusal = next_bill(node, query(3));
  CHECK(refusal.problem() == "409 store_behind");
  CHECK_THAT(refusal.body, has("leafd serial resume 'bill' --after"));
  CHECK(next_bill(Node(flags), query(3)).problem() ==
        "409 store_behind");  // A new node is told too.
  CHECK_THAT(run_leafd(Args{"doctor"} + flags).output, has("FAIL  serial"));
  if (is_keyed) CHECK_THAT(node.get(bill_list).body, has("B0001"));

  CHECK(resume_bills(flags, {}).exit_code == 2);
  CHECK_THAT(resume_bills(flags, {"--after", "2"}).output, has("such as B0001"));
  CHECK_THAT(resume_bills(flags, {"--after", "B0002"}).output, has("goes on after B0002"));
  CHECK(next_bill(node, query(3)).body == "B0003");
}

TEST_CASE("a node notices that its SQLite file has been put back") {
  const TempDir dir;
  const Args flags = set({bills(keyed_bills), "db=sqlite:" + dir / "ids"});
  Node node(flags);
  CHECK(bill_for(node, "a").body == "B0001");
  node.stop();
  std::filesystem::copy(dir / "ids", dir / "backup");
  node.start();
  CHECK(bill_for(node, "b").body == "B0002");
  node.kill();
  for (const char* suffix : {"", "-wal", "-shm"}) std::filesystem::remove(dir / "ids" + suffix);
  std::filesystem::copy(dir / "backup", dir / "ids");
  node.start();
  CHECK_THAT(bill_for(node, "c").body, has("store_behind") && has("highest known is B0002"));
  CHECK_THAT(resume_bills(flags, {"--nothing-lost"}).output, has("after B0002"));
  CHECK(bill_for(node, "c").body == "B0003");
}

TEST_CASE("a node with another format for a serial is refused", "[sql][pg]") {
  const Database db;
  const Args on_db = set({"db=" + db.url_text()});
  const Node node(on_db + set({bills(keyed_bills)}));
  CHECK(next_bill(node, "?key=a").body == "B0001");
  CHECK(Node(on_db + set({bills(plain_bills)})).get(bill_route).problem() == "409 layout_mismatch");
  const Args wider = on_db + set({bills(keyed_bills + R"(, "width": 5)")});
  CHECK(Node(wider).get(bill_list).problem() == "409 layout_mismatch");
  CHECK(resume_bills(wider, {"--nothing-lost"}).exit_code == 1);
  CHECK(bill_for(node, "b").body == "B0002");
}

TEST_CASE("a serial does not move between Redis and the database unnoticed", "[redis]") {
  const RedisServer redis(RedisServer::synced);
  const TempDir dir;
  const Args on_db = set({"db=sqlite:" + dir / "ids"});
  const std::string redis_bills = R"("prefix": "B", "period": "never")";
  Args moved = on_db + set({bills(plain_bills)});

  // In each case only one place knows that the serial was on Redis.
  const std::string witness = GENERATE("database", "Redis", "state");
  CAPTURE(witness);
  Node old(redis.flags(long_waits + Args{bills(redis_bills)}) +
           (witness == "database" ? on_db : Args()));
  CHECK(next_bill(old).body == "B0001");
  old.stop();
  if (witness == "Redis") moved = moved + redis.flags();
  if (witness == "state") moved = moved + Args{"--state-dir", old.state_dir()};

  const Node node(moved);
  CHECK_THAT(next_bill(node).body, has("store_behind") && has("has been kept in Redis"));
  CHECK(resume_bills(moved, {"--nothing-lost"}).exit_code == 1);
  CHECK(resume_bills(moved, {"--after", "B0001"}).exit_code == 0);
  CHECK(next_bill(node).body == "B0002");
  CHECK(next_bill(Node(on_db + redis.flags({bills(redis_bills)}))).problem() ==
        "409 layout_mismatch");
}

TEST_CASE("months and years begin by the store's clock, in the format's zone", "[faketime]") {
  const std::string store = GENERATE("redis", "db");
  const FakeClock clock;
  clock.set("2027-06-30 21:59:00");
  const RedisServer redis({}, clock.launcher());
  const std::string formats = fmt::format(
      R"(serial.formats=[{{"name": "bill", "period": "month", "time_zone": "Europe/Berlin", "store": "{0}"}},
         {{"name": "any", "period": "year", "time_zone": "Europe/Berlin", "store": "{0}"}}])",
      store);
  const Node node(redis.flags({formats, "segment.wait_ms=30000"}), clock.launcher());
  wait_until("Redis has been seen", [&] { return redis.cli("EXISTS leafd:history") == "1"; });

  clock.set("2027-06-30 21:59:59");
  CHECK(node.get(bill_route + "?count=2").body == "2027060001\n2027060002\n");
  CHECK(node.get(serial_route).body == "20270001");
  clock.set("2027-06-30 22:00:00");
  CHECK(node.get(bill_route).body == "2027070001");
  clock.set("2027-12-31 22:59:59");
  CHECK(node.get(serial_route).body == "20270002");
  clock.set("2027-12-31 23:00:00");
  CHECK(node.get(serial_route).body == "20280001");
  clock.set("2027-12-31 22:00:00");
  CHECK(node.get(serial_route).body == "20280002");
}

TEST_CASE("a month that may have lost serials stays refused until it ends", "[faketime]") {
  const std::string store = GENERATE("redis", "db");
  const FakeClock clock;
  clock.set("2027-03-01 00:00:00");
  RedisServer redis({}, clock.launcher());
  const TempDir dir;
  Node node(redis.flags({bills(fmt::format(R"("period": "month", "store": "{}")", store)),
                         "db=sqlite:" + dir / "ids"}),
            clock.launcher());
  wait_until("Redis has been seen", [&] { return redis.cli("EXISTS leafd:history") == "1"; });
  clock.set("2027-03-01 00:01:00");
  CHECK(next_bill(node).body == "2027030001");
  node.stop();
  std::filesystem::remove(dir / "ids");
  redis.crash_and_restart();
  node.start();
  CHECK(next_bill(node).problem() == "409 store_behind");
  clock.set("2027-03-31 23:59:59");
  CHECK(next_bill(node).problem() == "409 store_behind");
  clock.set("2027-04-01 00:00:00");
  CHECK(next_bill(node).body == "2027040001");
}

}  // namespace leafd::test
