// What an operator does with SQL while a node runs.

#include "support/catch.h"
#include "support/guides.h"
#include "support/restores.h"
#include "support/site.h"

namespace leafd::test {

// Part of the statement that reads the rows of tags whose names start with `prefix`. Without one,
// it would also match the workers' pings, which look up an empty name.
static std::string lookup_of(const std::string& prefix) {
  return testing_postgresql()
             ? R"(FROM "leaf_alloc" WHERE biz_tag IN (E')" + prefix
             : "FROM `leaf_alloc` WHERE `biz_tag` IN (CONVERT(_utf8mb4 X'" + to_hex(prefix);
}

TEST_CASE("a batch spans steps, and a bad count uses no ID", "[sql][pg]") {
  Site site;
  site.db.add_tag("order", 10);
  CHECK(site.node.draw("order?count=25").ids() == ids_from(1, 25));
  for (const std::string count : {"0", "-1", "abc", "1e3", ""}) {
    CHECK(site.node.draw("order?count=" + count).problem() == "400 bad_request");
  }
  CHECK(site.node.next_id("order") == 26);
}

TEST_CASE("the next reservation follows a raised and a lowered step", "[sql][pg]") {
  Site site;
  site.db.add_tag("order", 100);
  std::int64_t next = site.node.next_id("order") + 1;
  for (const std::int64_t step : {5000, 50, 700}) {
    const std::int64_t reserved = site.db.max_id("order");
    site.db.run("UPDATE leaf_alloc SET step = " + std::to_string(step));
    // Using up the buffer brings on exactly one refill.
    next = site.node.draw("order?count=" + std::to_string(reserved - next)).ids().back() + 1;
    wait_until("a range is reserved", [&] { return site.db.max_id("order") != reserved; });
    CHECK(site.db.max_id("order") == reserved + step);
  }
}

TEST_CASE("a raised step is fetched without a request, and outlasts the database", "[sql][pg]") {
  Site site({"segment.refresh_seconds=1"});
  site.db.add_tag("order", 1000);
  site.db.add_tag("unused", 1000);
  site.node.wait_for_status(segment_route + "order", 200);
  site.db.run("UPDATE leaf_alloc SET step = 700000");
  wait_until("the node holds the new size",
             [&] { return site.node.metric(R"(leafd_tag_buffered_ids{tag="order"})") >= 700'000; });
  CHECK(site.db.max_id("order") == 701'001);
  CHECK(site.db.max_id("unused") == 1);

  site.proxy.block_requests("leaf_alloc");
  for (int i = 0; i < 7; ++i) CHECK(site.node.draw("order?count=100000").status == 200);
}

TEST_CASE("the guide to a sale leaves a node with IDs for the outage that it plans for", "[sql]") {
  Database db;
  db.add_tag("order", 1000);
  const std::string page = must(read_file(SOURCE_DIR "/docs/tuning.md"));
  const TempDir dir;
  const std::string config =
      dir.write("c.json", std::string(cut(page.substr(page.find("{ \"segment")), '\n').first));
  FaultProxy proxy(db.url().hosts.at(0).port);
  Node node(Args{"--config", config, "--db", db.url_text(proxy.port())} +
            set({"segment.refresh_seconds=1"}));
  // The rehearsal is smaller here, and its bound on latency is not a test of this machine.
  const std::string output =
      run_guide("tuning.md", dir, db, node,
                {{"--peak 20000 --duration 30", "--peak 1000 --duration 1 --timeout 60"},
                 {"--max-p99 100", "--max-p99 60000"}});
  CHECK_THAT(output, has("Passed") && has(R"({tag="order"} 701000)"));
  CHECK(db.number("SELECT step FROM leaf_alloc WHERE biz_tag = 'order'") == 1000);

  proxy.block_requests("leaf_alloc");
  CHECK(node.draw("order?count=600000&format=ranges").status == 200);
  node.kill();
}

TEST_CASE("preloaded tags are reserved before the node is ready", "[sql][pg]") {
  const std::string names = GENERATE("order, missing ,bad,strict,", "*,missing",
                                     R"(["missing", "bad", "strict", "order"])");
  Database db;
  db.add_tag("order", 1000);
  db.add_tag("other", 1000);
  db.add_tag("bad", 0);
  db.add_tag("strict", 1000);
  db.run("INSERT INTO leaf_tag_option (biz_tag, strict_order) VALUES ('strict', TRUE)");
  FaultProxy proxy(db.url().hosts.at(0).port);
  proxy.delay(100ms);
  const Node node(set({"db=" + db.url_text(proxy.port()), "segment.preload=" + names}));
  node.wait_for_status("/readyz", 200);

  proxy.block_requests("leaf_alloc");
  CHECK(node.next_id("order") == 1);
  CHECK(node.metric("leafd_waits_total") == 0);
  CHECK(db.max_id("other") == (names.starts_with('*') ? 1001 : 1));
  CHECK(db.max_id("strict") == 1);
  node.wait_for_log(R"(segment.preload names "missing")");
  node.wait_for_log(R"(cannot refill tag "bad")");
  CHECK_THAT(node.log(), !has("not waiting"));
}

TEST_CASE("a node that starts before its database preloads when that comes", "[sql][pg]") {
  Database db;
  db.add_tag("order", 1000);
  FaultProxy proxy(db.url().hosts.at(0).port);
  proxy.block_requests("leaf_alloc");
  const Node node(set({"db=" + db.url_text(proxy.port()), "segment.preload=order"}));
  CHECK(node.get("/readyz").status == 503);
  proxy.block_requests("");
  node.wait_for_status("/readyz", 200);
  CHECK(db.max_id("order") == 1001);
}

TEST_CASE("ranges grow from step up to the ceiling that is set", "[sql][pg]") {
  const auto [setting, option, sizes] = GENERATE(table<std::string, std::string, IdList>({
      {"segment.max_step=500", "NULL", {100, 500, 500}},
      {"segment.max_step=50", "NULL", {100, 100, 100}},
      {"segment.max_step=500", "100", {100, 100, 100}},
      {"segment.max_step=50", "150", {100, 150, 150}},
      {"segment.adaptive=false", "500", {100, 100, 100}},
  }));
  Site site({setting, "segment.prefetch=false"});
  site.db.add_tag("order", 100);
  site.db.run("INSERT INTO leaf_tag_option (biz_tag, max_step) VALUES ('order', " + option + ")");
  IdList reserved;
  for (std::int64_t next = 1; reserved.size() < 6; next += reserved.back()) {
    CHECK(site.node.next_id("order") == next);
    reserved.push_back(site.db.max_id("order") - next);
    site.node.draw("order?count=" + std::to_string(reserved.back() - 1));
  }
  CHECK(IdList{reserved[0], reserved[4], reserved[5]} == sizes);
}

TEST_CASE("a table of options may come later, in any character set", "[sql]") {
  Database db;
  db.add_tag("order", 1);
  db.run("INSERT INTO leaf_tag_option (biz_tag, id_limit) VALUES ('order', 1)");
  db.run("ALTER TABLE leaf_tag_option CONVERT TO CHARACTER SET latin1");
  db.rename_table("leaf_tag_option", "hidden");
  const Node node(on_demand(db.url_text()));
  CHECK(node.draw("order?count=2").ids() == IdList{1, 2});
  db.rename_table("hidden", "leaf_tag_option");
  CHECK(node.draw("order").problem() == "409 exhausted");
}

TEST_CASE("an inserted tag is served at once", "[sql][pg]") {
  Site site({"segment.refresh_seconds=3600"});
  CHECK(site.node.draw("order").problem() == "404 unknown_tag");
  site.db.add_tag("order", 10);
  CHECK(site.node.next_id("order") == 1);
}

TEST_CASE("a bad row is refused without a retry storm, and served once repaired", "[sql][pg]") {
  Site site;
  const auto [step, max_id] = GENERATE(table<int, int>({{0, 7}, {-10, 7}, {10, -7}}));
  site.db.add_tag("order", step, max_id);
  const Time began = Clock::now();
  for (int i = 0; i < 200; ++i) REQUIRE(site.node.draw("order").problem() == "409 bad_tag_row");
  const int lookups = site.proxy.count(lookup_of("order"));
  REQUIRE(lookups > 0);
  // The listings around the start read the row too.
  CHECK(lookups <= 3 + 1 + (Clock::now() - began) / 200ms);
  CHECK(site.db.max_id("order") == max_id);

  site.db.run("UPDATE leaf_alloc SET step = 10, max_id = 7");
  site.node.wait_for_status(segment_route + "order", 200);
  CHECK(site.node.next_id("order") == 8);
}

TEST_CASE("the last IDs below 2^63 are served, and then no more", "[sql][pg]") {
  Site site;
  site.db.add_tag("order", 1000, int64_max - 5);
  CHECK(site.node.draw("order?count=6").problem() == "409 exhausted");
  CHECK(site.node.draw("order?count=5").ids() == ids_from(int64_max - 5, 5));
  CHECK(site.node.draw("order").problem() == "409 exhausted");
  CHECK(site.db.max_id("order") == int64_max);
}

TEST_CASE("a deleted tag is gone after a refresh, even if it was the last", "[sql][pg]") {
  Site site({"segment.refresh_seconds=1"});
  site.db.add_tag("order", 1'000'000);
  CHECK(site.node.next_id("order") == 1);
  site.db.run("DELETE FROM leaf_alloc");
  site.node.wait_for_status(segment_route + "order", 404);
}

TEST_CASE("a refresh that fails evicts nothing", "[sql][pg]") {
  Site site({"segment.refresh_seconds=1"});
  site.db.add_tag("order", 1000);
  CHECK(site.node.next_id("order") == 1);
  site.db.rename_table("leaf_alloc", "hidden");
  site.node.wait_for_log("cannot list tags");
  CHECK(site.node.next_id("order") == 2);
}

TEST_CASE("tags match byte for byte", "[sql]") {
  Site site;
  site.db.add_tag("order", 10, 100);
  site.db.add_tag("order.id", 10, 200);
  site.db.add_tag("订单", 10, 300);
  for (const std::string near_miss : {"Order", "%C3%B3rder"}) {
    const Response reply = site.node.draw(near_miss);
    CHECK(reply.problem() == "404 unknown_tag");
    CHECK_THAT(reply.body, has(R"(did you mean \"order\"?)"));
  }
  CHECK(site.node.draw("order%20").problem() == "404 unknown_tag");
  CHECK(site.node.next_id("order") == 100);
  CHECK(site.node.next_id("order.id") == 200);
  CHECK(site.node.next_id("%E8%AE%A2%E5%8D%95") == 300);
}

TEST_CASE("a flood of unknown tags makes few queries", "[sql][pg]") {
  Site site;
  HttpClient client(site.node.port());
  const Time began = Clock::now();
  for (int i = 0; i < 5000; ++i)
    REQUIRE(client.get(segment_route + "ghost" + std::to_string(i)).status == 404);
  const int lookups = site.proxy.count(lookup_of("ghost"));
  REQUIRE(lookups > 0);
  CHECK(lookups <= 100 + (Clock::now() - began) / 50ms);
}

}  // namespace leafd::test
