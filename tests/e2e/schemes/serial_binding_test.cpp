// A name is bound to its format before its first serial. That must keep apart two names with the
// same texts that begin at the same moment, on different nodes.

#include <boost/algorithm/string/replace.hpp>

#include "support/catch.h"
#include "support/fault_proxy.h"
#include "support/invoices.h"
#include "support/redis_server.h"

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

// Records `invoice` as a name on Redis, and runs the command, which fails once it has bound that.
void cut_move_short(Database& db, const Args& command) {
  db.run("INSERT INTO leaf_serial VALUES ('invoice', 1, 'store=redis', 0, 0, 0, 0, -1, 0)");
  std::atomic<bool> is_bound = false;
  FaultProxy proxy(db.url().hosts.at(0).port);
  proxy.rewrite_requests([&](std::string request) {
    if (is_bound) boost::replace_all(request, "INTO leaf_s", "INTO lost_s");
    if (request.find("turns = 1") != request.npos) is_bound = true;
    return request;
  });
  CHECK(run_leafd(command + Args{"--db", db.url_text(proxy.port())}).exit_code != 0);
  REQUIRE(is_bound);
}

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

TEST_CASE("a name's first serial does not wait for another name's locked row", "[sql][pg]") {
  SerialRace race(R"("store": "db", "period": "never", "prefix": "R", "width": 1)", "");
  race.config.write(R"("template": "S{n:1}")");
  const Node node(race.flags());
  race.db.run("BEGIN");
  race.db.run("UPDATE leaf_serial SET turns = turns WHERE name = 'other'");
  CHECK(invoice(node, "").body == "S1");
}

TEST_CASE("a start that is added before the first serial holds on every node", "[sql][pg]") {
  Database db;
  const std::string format = R"("store": "db", "period": "never", "prefix": "R")";
  const InvoiceConfig config(format);
  Node node(config.flags(db));
  const auto wait_for_row = [&](const std::string& pattern) {
    const std::string query = "SELECT COUNT(*) FROM leaf_serial WHERE format LIKE " + pattern;
    wait_until("the format is recorded", [&] { return db.number(query) > 0; });
  };
  wait_for_row("'start=1 %'");
  config.write(format + R"(, "start": 500)");
  CHECK_THAT(node.reload(), has("reloaded"));
  wait_for_row("'start=500 %'");
  CHECK(invoice(Node(InvoiceConfig().flags(db)), "").body == "R0500");
}

TEST_CASE("a move from Redis that is cut short still needs the last serial", "[sql][pg]") {
  Database db;
  const InvoiceConfig config(GENERATE(
      R"("store": "db", "period": "never", "prefix": "R", "width": 1)", R"("template": "R{n:1}")"));
  const Args resume = Args{"serial", "resume", "invoice"} + config.flags();
  const Args after{"--after", "R4"};
  cut_move_short(db, resume + after);

  CHECK_THAT(run_on(db, resume + Args{"--nothing-lost"}).output, has("kept in Redis"));
  const Node node(config.flags(db));
  CHECK(invoice(node, "").problem() == "409 store_behind");
  CHECK(run_on(db, resume + after).exit_code == 0);
  CHECK(invoice(node, "").body == "R5");
}

TEST_CASE("a move from Redis that is tried again closes the periods before its serial", "[sql]") {
  Database db;
  const InvoiceConfig config(daily_series);
  const Args resume = Args{"serial", "resume", "invoice"} + config.flags();
  const auto after = [](int days) {
    return Args{"--series", "MH", "--after", "MH/" + days_ago(days) + "/4"};
  };
  cut_move_short(db, resume + after(1));
  CHECK(run_on(db, resume + after(0)).exit_code == 0);
  const Node node(config.flags(db));
  CHECK(invoice(node, "series=MH&key=a").body == "MH/" + days_ago(0) + "/5");
  CHECK(invoice(node, "series=MH&key=b&date=" + days_ago(1)).problem() == "400 bad_request");
}

TEST_CASE("a serial can move from a Redis that is down", "[redis]") {
  RedisServer redis;
  redis.process().kill();
  const TempDir state;
  const InvoiceConfig config(R"("store": "db", "period": "never", "prefix": "R", "width": 1)");
  const Args flags = config.flags() + redis.flags() + Args{"--state-dir", state.path()};
  REQUIRE(run_leafd(Args{"init-db"} + flags).exit_code == 0);
  CHECK_THAT(run_leafd(Args{"serial", "resume", "invoice", "--after", "R4"} + flags).output,
             has("goes on after R4"));
}

TEST_CASE("resuming a name that has issued nothing does not bind its format", "[sql][pg]") {
  const Database db;
  const std::string format =
      GENERATE(R"("store": "db", "period": "never", "prefix": "R")", R"("template": "R{n:4}")");
  const InvoiceConfig config(format);
  CHECK(run_on(db, Args{"serial", "resume", "invoice", "--nothing-lost"} + config.flags())
            .exit_code == 0);
  config.write(boost::replace_first_copy(format, "\"R", "\"S"));
  CHECK(invoice(Node(config.flags(db)), "").body == "S0001");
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
