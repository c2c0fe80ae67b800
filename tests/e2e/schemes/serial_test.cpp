#include <cctz/time_zone.h>
#include <fmt/core.h>

#include <atomic>
#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/fake_clock.h"
#include "support/redis_server.h"

namespace leafd::test {
namespace {

const std::string invoice_route = "/api/serial/get/invoice";
const Args daily_invoices{
    R"(serial.formats=[{"name": "invoice", "prefix": "INV", "period": "day", "utc_offset": "+08:00"}])"};
// A request that would have to wait a second is then refused at once. One that waited until its
// deadline could still be on its way to Redis when a test moves the clock, and take a serial.
const Args waits_below_a_second{"segment.wait_ms=990"};

// Retries a 503, as a caller would.
Response get_patiently(const Node& node, const std::string& target) {
  Response reply;
  wait_until(target + " is answered", [&] { return (reply = node.get(target)).status != 503; });
  return reply;
}

Response next_invoice(const Node& node) {
  return get_patiently(node, invoice_route);
}

IdList serials(const Node& node, int count) {
  return get_patiently(node, serial_route + "?count=" + std::to_string(count)).ids();
}

void add(const IdList& more, IdList& ids) {
  ids.insert(ids.end(), more.begin(), more.end());
}

}  // namespace

TEST_CASE("serials move on to the next second, up to a bound", "[faketime]") {
  const FakeClock clock;
  clock.set("2026-12-31 23:59:50");
  const RedisServer redis({}, clock.launcher());
  const Node node(redis.flags(waits_below_a_second), clock.launcher());
  CHECK(node.get(serial_route).problem() == "503 overloaded");  // It cannot know what came before.

  clock.set("2026-12-31 23:59:58");
  CHECK(node.get(serial_route).body == "202612312359580001");
  const IdList ids = serials(node, 4 * 9999 - 1);
  CHECK(rises(ids));
  CHECK(ids.at(9997) == 2026'12'31'23'59'58'9999);
  CHECK(ids.at(9998) == 2026'12'31'23'59'59'0001);
  CHECK(ids.back() == 2027'01'01'00'00'01'9999);
  CHECK(node.get(serial_route).problem() == "503 overloaded");
  CHECK(node.get(serial_route + "?count=40000").problem() == "400 bad_request");
  CHECK(node.get(serial_route + "?format=ranges").problem() == "400 bad_request");
  CHECK(node.metric(R"(leafd_ids_issued_total{scheme="serial"})") == 4 * 9999);

  CHECK(redis.cli("DBSIZE") == "2");
  clock.set("2027-01-04 00:00:00");
  wait_until("the key expires", [&] { return redis.cli("DBSIZE") == "1"; });
}

TEST_CASE("serials never go back with Redis's clock, even if it restarts empty", "[faketime]") {
  const FakeClock clock;
  RedisServer redis({}, clock.launcher());
  Node node(redis.flags());
  IdList ids = serials(node, 1);
  clock.set("-200");
  add(serials(node, 1), ids);
  CHECK(node.get(serial_route + "?count=39996").problem() == "503 clock_behind");

  node.stop();
  redis.crash_and_restart();
  node.start();
  CHECK(node.get(serial_route).problem() == "503 clock_behind");
  clock.set("+0");
  add(serials(node, 1), ids);
  CHECK(rises(ids));
}

TEST_CASE("a day begins at its fixed offset, whatever the time zone does", "[faketime]") {
  const FakeClock clock;
  const FakeClock in_berlin;  // It would read a frozen time as a local one, so it gets an offset.
  const auto set_clocks = [&](const std::string& utc) {
    cctz::time_point<cctz::seconds> time;
    REQUIRE(cctz::parse("%Y-%m-%d %H:%M:%S", utc, cctz::utc_time_zone(), &time));
    in_berlin.set(fmt::format("{:+}", time.time_since_epoch().count() - unix_ms() / 1000));
    clock.set(utc);
  };
  set_clocks("2026-10-24 15:59:00");
  const RedisServer redis({}, clock.launcher());
  const Node node(redis.flags(daily_invoices + waits_below_a_second),
                  in_berlin.launcher() + Args{"TZ=Europe/Berlin"});
  CHECK(node.get(invoice_route).problem() == "503 store_unavailable");
  set_clocks("2026-10-24 15:59:59");
  CHECK(node.get(invoice_route + "?count=2").body == "INV202610240001\nINV202610240002\n");
  set_clocks("2026-10-24 16:00:00");
  CHECK(node.get(invoice_route + "?format=json").body == R"({"ids":["INV202610250001"]})");
  set_clocks("2026-10-24 15:59:59");
  CHECK(node.get(invoice_route).body == "INV202610250002");

  // Berlin's clocks show half past two at both these times.
  set_clocks("2026-10-25 00:30:00");
  CHECK(node.get(serial_route).body == "202610250030000001");
  set_clocks("2026-10-25 01:30:00");
  CHECK(node.get(serial_route).body == "202610250130000001");
  CHECK(node.get(invoice_route + "?count=9997").body.ends_with("INV202610259999\n"));
  CHECK(node.get(invoice_route).problem() == "409 exhausted");
}

TEST_CASE("after a loss, a day is refused until the operator resumes it or it ends", "[faketime]") {
  const std::string loss = GENERATE("none", "everything", "since the snapshot", "flush", "restore");
  CAPTURE(loss);
  const FakeClock clock;
  clock.set(
      fmt::format("{:+}", 1'798'171'200 - unix_ms() / 1000));  // Noon on 2026-12-25, at +08:00.
  RedisServer redis(loss == "none" || loss == "restore" ? RedisServer::synced : Args(),
                    clock.launcher());
  Node node(redis.flags(daily_invoices + long_waits), clock.launcher());
  CHECK(next_invoice(node).body == "INV202612250001");
  const TempDir backup;
  if (loss == "since the snapshot") redis.cli("SAVE");
  if (loss == "restore") must_run({"cp", "-rT", redis.dir(), backup.path()});
  CHECK(next_invoice(node).body == "INV202612250002");
  node.stop();
  if (loss == "flush") {
    redis.cli("FLUSHALL");
  } else {
    redis.process().kill();
    must_run({"cp", "-rT", backup.path(), redis.dir()});
    redis.start();
  }
  // One that knows nothing comes first.
  Node(redis.flags()).post("/api/lock/acquire/a?owner=o&ttl_ms=1");
  node.start();

  if (loss != "none") {
    const Response refusal = next_invoice(node);
    REQUIRE(refusal.problem() == "409 store_behind");
    CHECK(next_invoice(Node(redis.flags(daily_invoices), clock.launcher())).status == 409);
    std::string remedy = nlohmann::json::parse(refusal.body)["detail"];
    redis.cli(remedy.erase(0, remedy.find("HSET")));
    CHECK(next_invoice(node).status == 409);
    redis.cli(remedy.replace(remedy.find(" N "), 3, " 2 "));
  }
  CHECK(next_invoice(node).body == "INV202612250003");
  redis.cli("FLUSHALL");
  CHECK(next_invoice(node).status == 409);
  clock.set("2026-12-26 04:00:00");
  CHECK(next_invoice(node).body == "INV202612260001");
}

TEST_CASE("a mistyped serial key is named, and its remedy repeats nothing", "[faketime]") {
  const bool is_daily = GENERATE(true, false);
  const std::string route = is_daily ? invoice_route : serial_route;
  const std::string key = is_daily ? "leafd:daily:invoice" : "leafd:serial:any";
  const FakeClock clock;
  clock.set("2026-12-25 04:00:00");
  const RedisServer redis({}, clock.launcher());
  const Node node(redis.flags(daily_invoices), clock.launcher());
  const std::string other_route = "/api/lock/acquire/a?owner=o&ttl_ms=1";
  node.post(other_route);
  int minutes = 0;
  const auto pass_time = [&] { clock.set(fmt::format("2026-12-25 04:{:02}:00", ++minutes)); };
  pass_time();
  std::string last = node.get(route).body;

  for (const char* damage :
       {"HSET {} period 20261225", "HSET {} period 1", "HSET {} period 99999999999999999999",
        "HSET {} period 8999999999", "HSET {} period nan", "HSET {} period -1", "HDEL {} period",
        "HSET {} used 0", "HSET {} used 1e3", "HDEL {} used", "SET {} 5"}) {
    CAPTURE(key, damage);
    redis.cli(fmt::format(fmt::runtime(damage), key));
    const Response refusal = node.get(route);
    REQUIRE(refusal.problem() == "409 store_behind");
    CHECK(node.post(other_route).status == 200);

    std::string remedy = nlohmann::json::parse(refusal.body)["detail"];
    CHECK_THAT(remedy, has(key));
    remedy.erase(0, remedy.find("redis-cli: ") + 11);
    boost::replace_all(remedy, ", then ", "\n");
    boost::replace_all(remedy, " N ", " " + last.substr(last.size() - 4) + " ");
    redis.cli(remedy);
    pass_time();
    const Response next = node.get(route);
    REQUIRE(next.status == 200);
    CHECK(next.body > last);
    last = next.body;
  }
}

TEST_CASE("a day that a higher utc_offset has opened is never taken for a slip", "[faketime]") {
  const FakeClock clock;
  clock.set("2026-12-25 04:00:00");
  const RedisServer redis({}, clock.launcher());
  const Node node(redis.flags(daily_invoices), clock.launcher());
  node.post("/api/lock/acquire/a?owner=o&ttl_ms=1");
  clock.set("2026-12-25 04:01:00");
  redis.cli("HSET leafd:daily:invoice period 20813 used 2");  // As an older leafd leaves it.
  CHECK(node.get(invoice_route).problem() == "409 exhausted");
  redis.cli("HSET leafd:daily:invoice used many");
  CHECK_THAT(node.get(invoice_route).body, has("period 20813 used N"));
}

TEST_CASE("a new node repeats nothing on a Redis that has just restarted empty", "[redis]") {
  RedisServer redis;
  IdList ids;
  for (int life = 0; life < 3; ++life) {
    add(serials(Node(redis.flags()), 9999), ids);
    redis.crash_and_restart();
  }
  CHECK(rises(ids));
}

TEST_CASE("two nodes draw 200,000 serials through a crash of Redis", "[soak]") {
  RedisServer redis;
  const std::array<Node, 2> nodes{Node(redis.flags()), Node(redis.flags())};
  std::atomic<int> batches = 0;
  std::vector<IdList> drawn;
  std::jthread callers([&] {
    drawn = in_parallel(8, [&](int caller) {
      IdList ids;
      for (; ids.size() < 25'000; ++batches) add(serials(nodes.at(caller % 2), 100), ids);
      return ids;
    });
  });
  wait_until("half are drawn", [&] { return batches >= 1000; });
  redis.crash_and_restart();
  callers.join();
  CHECK(batches == 2000);
  CHECK(count_duplicates(drawn) == 0);
  CHECK(std::ranges::all_of(drawn, rises));
}

TEST_CASE("a bad serial format stops the start, and is named") {
  const auto [format, cause] = GENERATE(table<std::string, std::string>({
      {R"({"name": "a"})", "like"},
      {R"([{"prefix": "a"}])", "like"},
      {R"([{"name": "a"}, {"name": "a"}])", "twice"},
      {R"([{"name": "a", "digits": 4}])", "only the keys"},
      {R"([{"name": "a", "width": 10}])", "width"},
      {R"([{"name": "a", "period": "week"}])", "period"},
      {R"([{"name": "a", "prefix": "a\nb"}])", "prefix"},
      {R"([{"name": "a", "utc_offset": "Asia/Shanghai"}])", "utc_offset"},
  }));
  const Finished start = run_leafd(set({"serial.formats=" + format}));
  CHECK(start.exit_code == 2);
  CHECK_THAT(start.output, has("serial.formats") && has(cause));
}

}  // namespace leafd::test
