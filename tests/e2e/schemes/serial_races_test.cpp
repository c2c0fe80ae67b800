// Two names with the same texts, each in the settings of another node, begin at the same moment.

#include <boost/algorithm/string/replace.hpp>

#include "support/catch.h"
#include "support/fault_proxy.h"
#include "support/invoices.h"

namespace leafd::test {
namespace {

// The serial `rival` is on a node that reaches the database directly. The serial `invoice` is to be
// used through the proxy, which lets the rival go first at a chosen moment.
struct SerialRace {
  SerialRace(const std::string& rival_format, std::string rival_query)
      : query(std::move(rival_query)),
        rival(
            set(Args{"db=" + db.url_text(), fmt::format(R"(serial.formats=[{{"name": "rival", {}}},
                           {{"name": "other", "store": "db", "prefix": "#/"}}])",
                                                        rival_format)} +
                long_waits)) {
    // A node that has just started waits before its first serial.
    REQUIRE(final_reply(rival, "/api/serial/get/other").status == 200);
  }

  Args flags() const { return config.flags() + Args{"--db", db.url_text(proxy.port())}; }
  Response ask_rival() const { return final_reply(rival, "/api/serial/get/rival?" + query); }

  // The rival is asked just before the next write to leaf_serial that holds `text`. If that write
  // is blind, it finds no other name, as on a member of a cluster that lags.
  void overtake(const std::string& text, bool is_blind = false) {
    proxy.rewrite_requests([=, this](std::string request) {
      const auto holds = [&](const std::string& part) { return request.find(part) != part.npos; };
      if (!holds("UPDATE leaf_serial") || !holds(text) || has_overtaken) return request;
      reply = ask_rival();
      has_overtaken = true;
      if (is_blind) boost::replace_all(request, "COUNT(*)", "MIN(0)  ");
      return request;
    });
  }
  Response rivals_reply() const {
    wait_until("the rival has been asked", [&] { return has_overtaken.load(); });
    return reply;
  }

  Database db;
  const std::string query;
  const Node rival;
  const InvoiceConfig config;
  Response reply;
  std::atomic<bool> has_overtaken = false;
  FaultProxy proxy{db.url().hosts.at(0).port};
};

const std::string overlap_refusal = "could repeat the texts";

}  // namespace

TEST_CASE("of two new names with the same texts, only one issues its first serial", "[sql][pg]") {
  const std::string format =
      GENERATE(R"("store": "db", "period": "never", "prefix": "R", "width": 1)",
               R"("keyed": true, "period": "never", "prefix": "R", "width": 1)",
               R"("keyed": true, "template": "R{n:1}")");
  const std::string query = format.find("keyed") == format.npos ? "" : "key=a";
  CAPTURE(format);
  SerialRace race(format, query);
  race.config.write(format);
  Node node(race.flags());
  wait_until("the name is recorded", [&] {
    return race.db.number("SELECT COUNT(*) FROM leaf_serial WHERE name = 'invoice'") > 0;
  });

  SECTION("the rival comes between the check and the first write") {
    race.overtake("");
    CHECK_THAT(invoice(node, query).body, has(overlap_refusal));
    CHECK(race.rivals_reply().body == "R1");
    // The remedy works.
    race.config.write(boost::replace_first_copy(format, "\"R", "\"S"));
    CHECK_THAT(node.reload(), has("reloaded"));
    CHECK(invoice(node, query).body == "S1");
  }
  SECTION("that write does not see the rival") {
    race.overtake("", /*is_blind=*/true);
    CHECK_THAT(invoice(node, query).body, has(overlap_refusal));
    CHECK(race.rivals_reply().body == "R1");
  }
  SECTION("the rival comes just before the serial's commit") {
    race.overtake("INTO leaf_stamp");
    CHECK(invoice(node, query).body == "R1");
    CHECK_THAT(race.rivals_reply().body, has(overlap_refusal));
  }
  CHECK(race.ask_rival().status == race.rivals_reply().status);
}

TEST_CASE("a serial does not grow into the texts of a name that begins just then", "[sql][pg]") {
  const std::string kind = R"("store": "db", "period": "never", )";
  SerialRace race(kind + R"("prefix": "B1", "width": 1)", "");
  race.config.write(kind + R"("prefix": "B", "width": 1)");
  Node node(race.flags());
  REQUIRE(invoice(node, "count=9").status == 200);

  race.overtake("", /*is_blind=*/GENERATE(false, true));
  race.config.write(kind + R"("template": "B{n:1}")");
  node.reload();
  CHECK(race.rivals_reply().body == "B11");
  CHECK_THAT(invoice(node, "count=2").body, has(overlap_refusal));
}

TEST_CASE("a name is not resumed into the texts of one that begins just then", "[sql][pg]") {
  const std::string format = GENERATE(
      R"("store": "db", "period": "never", "prefix": "R", "width": 1)", R"("template": "R{n:1}")");
  SerialRace race(format, "count=2");
  race.config.write(format);
  race.overtake("", /*is_blind=*/GENERATE(false, true));
  CHECK_THAT(run_leafd(Args{"serial", "resume", "invoice", "--after", "R1"} + race.flags()).output,
             has(overlap_refusal));
  CHECK(race.rivals_reply().body == "R1\nR2\n");
  CHECK_THAT(invoice(Node(race.flags()), "").body, has(overlap_refusal));
}

TEST_CASE("a request with a wrong date does not bind a format") {
  const InvoiceConfig config(R"("template": "R{n:1}")");
  Node node(config.flags());
  CHECK(invoice(node, "date=" + days_ago(1)).problem() == "400 bad_request");
  config.write(R"("template": "S{n:1}")");
  CHECK_THAT(node.reload(), has("reloaded"));
  CHECK(invoice(node, "").body == "S1");
}

}  // namespace leafd::test
