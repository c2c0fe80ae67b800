// Serials with many counters go on after a restore or a move, and repeat no text.

#include <boost/algorithm/string/erase.hpp>

#include "support/catch.h"
#include "support/invoices.h"
#include "support/redis_server.h"

namespace leafd::test {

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
  // The total does not count what the one counter had issued.
  CHECK(run_on(db, resume + Args{"--nothing-lost", "--write-off", "13"}).exit_code == 1);
  CHECK(run_on(db, resume + Args{"--after", last}).exit_code == 0);
  CHECK(invoice(old, "").body == last.substr(0, last.size() - 2) + "14");
}

TEST_CASE("a serial that gets its template during a recovery repeats nothing", "[sql][pg]") {
  const std::string kind = R"("keyed": true, "period": "never", )";
  Database db;
  const InvoiceConfig config(kind + R"("prefix": "B", "width": 1)");
  const auto give_template = [&] { config.write(kind + R"("template": "B{n:1}")"); };
  const auto resume = [&](const Args& how) {
    return run_on(db, Args{"serial", "resume", "invoice"} + how + config.flags()).exit_code;
  };
  Node node(config.flags(db));
  CHECK(invoice(node, "key=a").body == "B1");
  const std::string dump = db.dump();
  CHECK(invoice(node, "key=b").body == "B2");

  SECTION("a node that reports late knows more") {
    node.kill();
    db.load(dump);
    give_template();
    CHECK(resume({"--after", "B1"}) == 0);
    node.start();
    CHECK(invoice(node, "key=c").problem() == "409 store_behind");
    CHECK(resume({"--nothing-lost"}) == 0);
    CHECK(invoice(node, "key=c").body == "B3");
  }
  SECTION("the operator puts a lost key back") {
    give_template();
    node.reload();
    CHECK(invoice(node, "key=c").body == "B3");
    db.load(dump);
    CHECK(invoice(node, "key=d").problem() == "409 store_behind");
    db.run("INSERT INTO leaf_serial_key VALUES ('invoice', 1000000000000300000, 'c', 0)");
    CHECK(resume({"--after", "B3"}) == 0);
    CHECK(invoice(node, "key=c").body == "B3");
    CHECK(invoice(node, "key=d").body == "B4");
  }
  SECTION("the command is mistyped, or the template overlaps another name") {
    give_template();
    CHECK(resume({"--after", "typo"}) == 2);
    const InvoiceConfig other;
    other.write(kind + R"("prefix": "B1", "width": 1)", "other");
    CHECK(final_reply(Node(other.flags(db)), "/api/serial/get/other?key=a").body == "B11");
    CHECK(resume({"--nothing-lost"}) == 1);
    CHECK(invoice(node, "key=c").body == "B3");
  }
}

TEST_CASE("a restore does not reopen the periods of a serial's former counter", "[sql][pg]") {
  Database db;
  const InvoiceConfig config(
      R"("keyed": true, "period": "day", "prefix": "B", "width": 1, "backdate_days": 3)");
  const std::string today = "B" + boost::erase_all_copy(days_ago(0), "-");
  const auto resume = [&](const Args& how) {
    return run_on(db, Args{"serial", "resume", "invoice"} + how + config.flags()).exit_code;
  };
  std::optional<Node> node;

  const bool dump_has_the_counter = GENERATE(true, false);
  CAPTURE(dump_has_the_counter);
  if (dump_has_the_counter) {
    db.run(R"(INSERT INTO leaf_serial VALUES
              ('invoice', 1, 'store=db period=day width=1 keyed=true prefix="B"', 200001, 0, 0, 0, -1, 0))");
  } else {
    node.emplace(config.flags(db));
    wait_until("the name is recorded",
               [&] { return db.number("SELECT COUNT(*) FROM leaf_serial") > 0; });
    const std::string dump = db.dump();
    CHECK(invoice(*node, "key=lost").body == today + "1");
    db.load(dump);
    CHECK(invoice(*node, "key=a").problem() == "409 store_behind");
    CHECK(resume({"--nothing-lost"}) == 1);
  }
  CHECK(resume({"--after", today + "5"}) == 0);
  if (!node) node.emplace(config.flags(db));
  CHECK(invoice(*node, "key=a").body == today + "6");
  CHECK(invoice(*node, "key=b&date=" + days_ago(1)).problem() == "400 bad_request");
}

TEST_CASE("a serial that was lost whole and reached no caller can be written off", "[sql]") {
  Database db;
  const InvoiceConfig config(
      R"("keyed": true, "period": "day", "prefix": "B", "width": 1, "backdate_days": 3)");
  const std::string today = "B" + boost::erase_all_copy(days_ago(0), "-");
  const Node node(config.flags(db));
  wait_until("the name is recorded",
             [&] { return db.number("SELECT COUNT(*) FROM leaf_serial") > 0; });
  const std::string dump = db.dump();
  CHECK(invoice(node, "key=lost").body == today + "1");
  db.load(dump);
  CHECK(invoice(node, "key=a").problem() == "409 store_behind");
  const Args resume{"serial", "resume", "invoice", "--after", today + "0", "--write-off", "1"};
  CHECK(run_on(db, resume + config.flags()).exit_code == 0);
  CHECK(invoice(node, "key=a").body == today + "1");
}

TEST_CASE("a serial that never had one counter keeps its earlier periods open", "[sql]") {
  const Database db;
  const InvoiceConfig config(
      R"("keyed": true, "backdate_days": 3, "template": "{yyyy}-{mm}-{dd}/{n:1}")");
  const Args resume{"serial", "resume", "invoice", "--after", days_ago(0) + "/5"};
  CHECK(run_on(db, resume + config.flags()).exit_code == 0);
  CHECK(invoice(Node(config.flags(db)), "key=a&date=" + days_ago(1)).body == days_ago(1) + "/1");
}

TEST_CASE("a serial that was lost whole keeps closed the years that Redis may have had", "[sql]") {
  const std::string year = GENERATE("{end_yyyy}", "20{yy}");
  const Database db;
  const InvoiceConfig config(
      fmt::format(R"("backdate_days": 400, "template": "R{}{{n:1}}")", year));
  const std::string stem = "R" + days_ago(0).substr(0, 4);
  CHECK(run_on(db, Args{"serial", "resume", "invoice", "--after", stem + "5"} + config.flags())
            .exit_code == 0);
  const Node node(config.flags(db));
  CHECK(invoice(node, "").body == stem + "6");
  CHECK(invoice(node, "date=" + days_ago(366)).problem() == "400 bad_request");
}

TEST_CASE("resuming a new name does not let it repeat another's texts", "[sql][pg]") {
  Database db;
  const std::string format = R"("keyed": true, "template": "{series}/{n:1}")";
  const InvoiceConfig config(format);
  const Node node(config.flags(db));
  wait_until("the name is recorded",
             [&] { return db.number("SELECT COUNT(*) FROM leaf_serial") > 0; });
  const InvoiceConfig other;
  other.write(format, "other");
  CHECK(final_reply(Node(other.flags(db)), "/api/serial/get/other?series=KA&key=a").body == "KA/1");
  const Args resume{"serial", "resume", "invoice", "--series", "MH", "--after", "MH/4"};
  CHECK_THAT(run_on(db, resume + config.flags()).output, has("could repeat the texts"));
  CHECK(invoice(node, "series=KA&key=a").problem() == "409 layout_mismatch");
}

TEST_CASE("a series that is resumed below a raised start does not skip to it", "[sql]") {
  const Database db;
  const std::string format = R"("keyed": true, "template": "{series}/{n:1}")";
  const InvoiceConfig former(format);
  const InvoiceConfig raised(format + R"(, "start": 1000)");
  const Node node(raised.flags(db));
  CHECK(invoice(node, "series=KA&key=a").body == "KA/1000");
  const Args resume{"serial", "resume", "invoice", "--series", "MH", "--after", "MH/412"};
  CHECK_THAT(run_on(db, resume + raised.flags()).output, has("starts at 1000"));
  CHECK(run_on(db, resume + former.flags()).exit_code == 0);
  CHECK(invoice(node, "series=MH&key=a").body == "MH/413");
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

}  // namespace leafd::test
