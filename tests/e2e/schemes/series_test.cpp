// Serials with a counter for each series and period, and formats that change while nodes run.

#include <cctz/civil_time.h>

#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/fault_proxy.h"
#include "support/redis_server.h"
#include "support/restores.h"

namespace leafd::test {
namespace {

const std::string daily_series =
    R"("keyed": true, "backdate_days": 3, "template": "{series}/{yyyy}-{mm}-{dd}/{n:1}")";

// It is about noon in this zone, so no test sees a day end.
const std::int64_t hours_to_noon = 12 - unix_ms() / 3'600'000 % 24;

std::string days_ago(int days) {
  const cctz::civil_day day =
      cctz::civil_day(cctz::civil_second() + unix_ms() / 1000 + hours_to_noon * 3600) - days;
  return fmt::format("{:04}-{:02}-{:02}", day.year(), day.month(), day.day());
}

// A config file that gives the serial `invoice` a format.
class InvoiceConfig {
 public:
  explicit InvoiceConfig(const std::string& fields = "") { write(fields); }

  void write(const std::string& fields, const std::string& name = "invoice") const {
    const std::string format = fmt::format(R"({{"name": "{}", "utc_offset": "{:+03}:00", {}}})",
                                           name, hours_to_noon, fields);
    dir_.write("leafd.json",
               fmt::format(R"({{"serial": {{"formats": [{}]}}}})", fields.empty() ? "" : format));
  }
  Args flags() const { return {"--config", dir_ / "leafd.json"}; }
  Args flags(const Database& db) const { return flags() + Args{"--db", db.url_text()}; }

 private:
  TempDir dir_;
};

Response invoice(const Node& node, const std::string& query) {
  return final_reply(node, "/api/serial/get/invoice?" + query);
}

Args listed(const Node& node, const std::string& query) {
  const Response reply = final_reply(node, "/api/serial/list/invoice?" + query);
  const nlohmann::json page = nlohmann::json::parse(reply.body);
  if (!page.contains("serials")) return {reply.problem()};
  return mapped(page["serials"],
                [](const nlohmann::json& entry) { return entry.value("serial", ""); });
}

void check_series(const Node& first, const Node& second) {
  const std::string today = "/" + days_ago(0) + "/";
  const std::string earlier = "/" + days_ago(3) + "/";
  const std::string back = "&date=" + days_ago(3);
  CHECK(invoice(first, "series=MH&key=a").body == "MH" + today + "1");
  CHECK(invoice(second, "series=KA&key=a").body == "KA" + today + "1");
  CHECK(invoice(second, "series=MH&key=b" + back).body == "MH" + earlier + "1");
  CHECK(invoice(first, "series=MH&key=c").body == "MH" + today + "2");
  CHECK(invoice(second, "series=mh&key=" + percent_encode(hostile_tag)).body == "mh" + today + "1");
  // A key keeps its serial whatever the date, even one that is no longer allowed.
  for (const int days : {0, 400, -1})
    CHECK(invoice(first, "series=MH&key=b&date=" + days_ago(days)).body == "MH" + earlier + "1");
  for (const std::string& query :
       Args{"key=d", "series=MH", "series=&key=d", "series=M/H&key=d", "series=MH&key=d&count=2",
            "series=MH&key=d&date=2027-02-30", "series=MH&key=d&date=" + days_ago(4),
            "series=MH&key=d&date=" + days_ago(-1), "key=d&series=" + std::string(41, 's')}) {
    CAPTURE(query);
    CHECK(invoice(first, query).problem() == "400 bad_request");
  }

  const Args all{"KA" + today + "1", "MH" + earlier + "1", "MH" + today + "1", "MH" + today + "2",
                 "mh" + today + "1"};
  CHECK(listed(second, "") == all);
  CHECK(listed(second, "offset=2&limit=2") == Args{all[2], all[3]});
  CHECK(listed(second, "series=MH") == Args{all[1], all[2], all[3]});
  CHECK(listed(second, "series=MH" + back) == Args{all[1]});
  CHECK(listed(second, "date=" + days_ago(0)).size() == 4);
  CHECK(listed(second, "series=MH&key=c") == Args{all[3]});
  CHECK(listed(second, "series=MH&key=d").empty());
  CHECK(listed(second, "key=c") == Args{"400 bad_request"});

  for (int number = 3; number <= 11; ++number) {
    CHECK(invoice(first, fmt::format("series=MH&key={}", number)).body ==
          fmt::format("MH{}{}", today, number));
  }
}

}  // namespace

TEST_CASE("each series and period has its own counter in the SQLite file") {
  const InvoiceConfig config(daily_series);
  const Node node(config.flags());
  check_series(node, node);
}

TEST_CASE("each series and period has its own counter, on a node without the format too",
          "[sql][pg]") {
  const Database db;
  const InvoiceConfig config(daily_series);
  const Node without({"--db", db.url_text()});
  const Node with(config.flags(db));
  check_series(with, without);
}

TEST_CASE("series without keys start where they are told, and share commits", "[sql][pg]") {
  const Database db;
  const InvoiceConfig config(R"("template": "{series}-{n:2}", "start": 98)");
  const std::array nodes{Node(config.flags(db)), Node(config.flags(db))};
  CHECK(invoice(nodes[0], "series=A&count=3").body == "A-98\nA-99\nA-100\n");
  CHECK(invoice(nodes[1], "series=A").body == "A-101");
  std::vector<HttpClient> callers;
  std::set<std::string> expected;
  for (int i = 0; i < 60; ++i) {
    callers.emplace_back(nodes.at(i % 2).port())
        .ask(fmt::format("/api/serial/get/invoice?series=S{}", i % 3));
    expected.insert(fmt::format("S{}-{}", i % 3, 98 + i / 3));
  }
  std::set<std::string> serials;
  for (HttpClient& caller : callers) serials.insert(caller.read().body);
  CHECK(serials == expected);
}

TEST_CASE("the manual's invoices and credit notes cannot be mistaken for each other") {
  const Node node(set({R"(serial.formats=[
      {"name": "invoice", "template": "{series}/{yy}-{end_yy}/{n:5}"},
      {"name": "credit", "template": "CN/{series}/{yy}-{end_yy}/{n:5}"}])"}));
  CHECK(node.get("/api/serial/get/credit?series=MH").body ==
        "CN/" + invoice(node, "series=MH").body);
}

TEST_CASE("an export keeps users' keys as text") {
  const InvoiceConfig config(R"("keyed": true, "template": "INV-{n:1}")");
  const Node node(config.flags());
  const Args keys{"order-81", "=1+1", "007", "a\",\nb", "'quoted", "订单"};
  for (const std::string& key : keys) invoice(node, "key=" + percent_encode(key));
  Response file = node.get("/api/serial/list/invoice?format=csv");
  CHECK(file.headers["Content-Type"] == "text/csv;charset=UTF-8");
  CHECK(file.body.starts_with("\xEF\xBB\xBFserial,series,key,time\r\n"));
  for (const char* row :
       {R"("INV-1","","order-81",2)", R"("INV-2","","'=1+1",2)", R"("INV-3","","'007",2)",
        "\"a\"\",\nb\",2", R"("''quoted",2)", R"("订单",2)"})
    CHECK_THAT(file.body, has(row));
}

TEST_CASE("a format on Redis answers 400 to a series or a date", "[redis]") {
  const RedisServer redis(RedisServer::synced);
  const InvoiceConfig config(R"("prefix": "R", "period": "year")");
  Node node(config.flags() + redis.flags());
  for (const std::string& query : Args{"series=A", "date=" + days_ago(0)}) {
    CHECK(invoice(node, query).problem() == "400 bad_request");
    CHECK(node.get(serial_route + "?" + query).problem() == "400 bad_request");
  }
  CHECK(invoice(node, "").body.ends_with("0001"));
  config.write(R"("prefix": "R", "period": "year")", "renamed");
  CHECK_THAT(node.reload(), has("cannot reload") && has("could repeat the texts"));
}

TEST_CASE("a reload adds a serial to every node, and refuses what could repeat a text",
          "[sql][pg]") {
  const Database db;
  const InvoiceConfig config;
  Node node(config.flags(db));
  const Node other({"--db", db.url_text()});
  CHECK(invoice(other, "key=a").status == 404);

  const std::string format = R"("keyed": true, "template": "INV-{n:3}")";
  config.write(format);
  CHECK_THAT(node.reload(), has("reloaded") && !has("need a restart"));
  CHECK(invoice(other, "key=a").body == "INV-001");

  config.write(R"("keyed": true, "template": "INV-0{n:2}")");
  CHECK_THAT(node.reload(), has("cannot reload") && has("is recorded with the format"));
  config.write(R"("keyed": true, "template": "INV-0{n:2}")", "bill");
  CHECK_THAT(node.reload(), has("cannot reload") && has("could repeat the texts"));
  CHECK(node.get("/api/serial/get/bill?key=b").status == 404);
  CHECK(invoice(node, "key=b").body == "INV-002");

  const std::string dated = "/api/serial/get/invoice?key=c&date=" + days_ago(1);
  CHECK(node.get(dated).status == 400);
  config.write(format + R"(, "backdate_days": 1)");
  CHECK_THAT(node.reload(), has("reloaded"));
  CHECK(node.get(dated).body == "INV-003");
}

TEST_CASE("a serial with a prefix goes on under the equal template, and can then grow",
          "[sql][pg]") {
  const bool is_keyed = GENERATE(true, false);
  const std::string kind =
      fmt::format(R"("store": "db", "period": "day", "keyed": {}, )", is_keyed);
  const auto key = [&](int number) { return is_keyed ? fmt::format("key={}", number) : ""; };
  const Database db;
  const InvoiceConfig old_config(kind + R"("prefix": "B", "width": 1)");
  const InvoiceConfig config(kind + R"("prefix": "B", "width": 1)");
  const Node old(old_config.flags(db));
  Node node(config.flags(db));
  const std::string first = invoice(node, key(1)).body;
  const std::string stem = first.substr(0, first.size() - 1);
  for (int number = 2; number <= 9; ++number) invoice(node, key(number));
  CHECK_THAT(invoice(node, key(10)).body, has("exhausted") && has("the equal template"));

  config.write(kind + R"("template": "B{yyyy}{mm}{dd}{n:1}", "backdate_days": 3)");
  CHECK_THAT(node.reload(), has("reloaded"));
  CHECK(invoice(node, key(10)).body == stem + "10");
  CHECK(invoice(old, key(11)).body == stem + "11");
  CHECK(invoice(node, key(12) + "&date=" + days_ago(1)).problem() == "400 bad_request");
  if (!is_keyed) return;
  CHECK(invoice(node, key(1)).body == first);
  const Args all = listed(old, "date=" + days_ago(0));
  REQUIRE(all.size() == 11);
  CHECK((all.front() == first && all.back() == stem + "11"));
}

TEST_CASE("after a restore, each series waits until it is resumed", "[sql][pg]") {
  const Database db;
  const InvoiceConfig config(daily_series);
  Node node(config.flags(db));
  const auto text = [](const std::string& series, int days, int number) {
    return fmt::format("{}/{}/{}", series, days_ago(days), number);
  };
  for (const char* series : {"MH", "KA", "GJ"})
    invoice(node, fmt::format("series={}&key=a", series));
  const std::string dump = db.dump();
  // The back-dated serial raises no highest number, and must be missed all the same.
  for (const std::string& query :
       Args{"series=MH&key=b", "series=KA&key=b", "series=MH&key=c&date=" + days_ago(2)})
    REQUIRE(invoice(node, query).status == 200);
  db.load(dump);
  CHECK_THAT(invoice(node, "series=GJ&key=new").body,
             has("store_behind") && has("at least 3 serials"));

  // The commands take the format from the database.
  CHECK_THAT(run_on(db, {"recover"}).output,
             has(text("KA", 0, 1)) && has("STOPPED: leafd serial resume 'invoice' --series=KA"));
  const auto resume = [&](const Args& how) {
    return run_on(db, Args{"serial", "resume", "invoice"} + how);
  };
  CHECK(resume({"--after", text("MH", 0, 2)}).exit_code == 2);
  CHECK_THAT(resume({"--series", "MH", "--after", text("KA", 0, 2)}).output, has("such as MH/"));
  CHECK_THAT(
      resume({"--series", "MH", "--after", text("MH", 0, 2), "--after", text("MH", 2, 1)}).output,
      has("goes on") && has("at least 1 serials"));
  CHECK(invoice(node, "series=MH&key=d").body == text("MH", 0, 3));
  CHECK(invoice(node, "series=MH&key=e&date=" + days_ago(2)).body == text("MH", 2, 2));
  for (const char* series : {"KA", "GJ", "NEW"})
    CHECK(invoice(node, fmt::format("series={}&key=d", series)).problem() == "409 store_behind");
  CHECK(node.metric(R"(leafd_stopped{scheme="serial",name="invoice"})") == 1);
  CHECK(run_on(db, {"status"}).exit_code == 1);

  CHECK_THAT(resume({"--nothing-lost"}).output, has("stays stopped") && has("--write-off 1"));
  CHECK(invoice(node, "series=KA&key=d").problem() == "409 store_behind");
  CHECK(resume({"--series", "KA", "--after", text("KA", 0, 2)}).exit_code == 0);
  CHECK(resume({"--nothing-lost"}).exit_code == 0);
  CHECK(invoice(node, "series=KA&key=d").body == text("KA", 0, 3));
  CHECK(invoice(node, "series=GJ&key=d").body == text("GJ", 0, 2));
  CHECK(invoice(node, "series=NEW&key=d").body == text("NEW", 0, 1));
  CHECK(run_on(db, {"status"}).exit_code == 0);
}

TEST_CASE("a series that was lost whole is missed, until it is written off", "[sql]") {
  const Database db;
  const InvoiceConfig config(R"("keyed": true, "template": "{series}/{n:1}")");
  const Node node(config.flags(db));
  invoice(node, "series=MH&key=a");
  const std::string dump = db.dump();
  CHECK(invoice(node, "series=KA&key=a").body == "KA/1");
  db.load(dump);
  CHECK(invoice(node, "series=KA&key=b").problem() == "409 store_behind");
  const Args resume{"serial", "resume", "invoice", "--nothing-lost"};
  CHECK(run_on(db, resume + Args{"--series", "MH"}).exit_code == 0);
  CHECK(run_on(db, resume).exit_code == 1);
  CHECK(invoice(node, "series=KA&key=b").problem() == "409 store_behind");
  CHECK(run_on(db, resume + Args{"--write-off", "1"}).exit_code == 0);
  CHECK(invoice(node, "series=KA&key=b").body == "KA/1");
}

TEST_CASE("a restore to before a serial had its template stops it on every node", "[sql][pg]") {
  const std::string kind = R"("store": "db", "period": "day", )";
  Database db;
  // As if it was last used long ago, so that a stop which ends with that period would be over.
  db.run(R"(INSERT INTO leaf_serial VALUES
            ('invoice', 1, 'store=db period=day width=1 keyed=false prefix="B"', 200001, 0, 0, 0, -1, 0))");
  const InvoiceConfig old_config(kind + R"("prefix": "B", "width": 1)");
  const InvoiceConfig config(kind + R"("template": "B{yyyy}{mm}{dd}{n:1}")");
  const Node old(old_config.flags(db));
  const std::string dump = db.dump();
  const Node node(config.flags(db));
  invoice(node, "count=12");
  const std::string last = invoice(node, "").body;
  REQUIRE(last.ends_with("13"));
  db.load(dump);
  for (const Node* each : {&node, &old}) CHECK(invoice(*each, "").problem() == "409 store_behind");

  const Args resume = Args{"serial", "resume", "invoice"} + old_config.flags();
  CHECK(run_on(db, resume + Args{"--nothing-lost"}).exit_code == 1);
  CHECK(run_on(db, resume + Args{"--after", last}).exit_code == 0);
  CHECK(invoice(old, "").body == last.substr(0, last.size() - 2) + "14");
}

TEST_CASE("a serial that moves from Redis cannot be dated back into Redis's periods", "[redis]") {
  const RedisServer redis(RedisServer::synced);
  const std::string format = R"("prefix": "R", "period": "day")";
  const InvoiceConfig config(format);
  Node node(config.flags() + redis.flags());
  const std::string last = invoice(node, "").body;
  node.stop();
  config.write(format + R"(, "backdate_days": 3)");
  node.start();
  CHECK(run_leafd(
            Args{"serial", "resume", "invoice", "--after", last, "--state-dir", node.state_dir()} +
            config.flags() + redis.flags())
            .exit_code == 0);
  CHECK(invoice(node, "").body.ends_with("0002"));
  CHECK(invoice(node, "date=" + days_ago(1)).problem() == "400 bad_request");
}

TEST_CASE("a request that waits for Redis does not draw there in a format of the database",
          "[redis]") {
  const RedisServer redis(RedisServer::synced);
  const InvoiceConfig config;
  FaultProxy proxy(redis.port());
  Node node(config.flags() + set({fmt::format("redis=redis://127.0.0.1:{}", proxy.port()),
                                  "segment.wait_ms=30000"}));
  node.wait_for_status(serial_route, 200);
  // This holds up the thread that talks to Redis, so that the next request stays in its queue.
  proxy.delay(500ms);
  HttpClient slow(node.port());
  slow.ask("/api/serial/get/slow-name");
  wait_until("it is under way", [&] { return proxy.count("slow-name") > 0; });
  HttpClient caller(node.port());
  caller.ask("/api/serial/get/invoice");
  config.write(R"("template": "INV-{n:1}")");
  node.reload();
  const Response reply = caller.read();
  CHECK((reply.status == 200 ? reply.body : "") != invoice(node, "").body);
}

}  // namespace leafd::test
