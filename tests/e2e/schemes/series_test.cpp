// Serials with a counter for each series and period, and formats that change while nodes run.

#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/invoices.h"
#include "support/redis_server.h"

namespace leafd::test {
namespace {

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
    CHECK(node.get(fmt::format("{}?{}", serial_route, query)).problem() == "400 bad_request");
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

}  // namespace leafd::test
