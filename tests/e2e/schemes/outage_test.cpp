// A database that is slow, frozen, cut off or down.

#include "support/catch.h"
#include "support/restores.h"
#include "support/site.h"

namespace leafd::test {

TEST_CASE("a thousand callers at once all succeed on a small step and a slow database",
          "[sql][pg]") {
  Site site(long_waits);
  site.db.add_tag("order", 100);
  site.proxy.delay(50ms);
  site.proxy.freeze(true);
  std::vector<HttpClient> callers = ask_at_once(site.node.port(), 1000, segment_route + "order");
  wait_until("all wait", [&] { return site.node.metric("leafd_waiting_requests") == 1000; });
  site.proxy.freeze(false);
  std::vector<IdList> drawn(callers.size());
  std::ranges::transform(callers, drawn.begin(),
                         [](HttpClient& caller) { return caller.read().ids(); });
  CHECK(count_duplicates(drawn) == 0);
  // They serve the first caller and then all the others, and fill the two buffers.
  CHECK(site.proxy.count(reservation_text) <= 4);
}

TEST_CASE("refills resume by themselves after a failure", "[sql][pg]") {
  Site site;
  site.db.add_tag("order", 100);
  CHECK(site.node.next_id("order") == 1);
  site.proxy.block_requests("UPDATE");
  CHECK(site.node.draw("order?count=50").ids() == ids_from(2, 50));
  site.node.wait_for_log("cannot refill");
  CHECK(site.db.max_id("order") == 101);
  site.proxy.block_requests("");
  wait_until("the standby is reserved", [&] { return site.db.max_id("order") > 101; });
}

TEST_CASE("a frozen database fails only its waiters, at their deadline", "[sql][pg]") {
  Site site({"db_timeout_seconds=600"});
  site.db.add_tag("warm", 1000);
  site.db.add_tag("cold", 1000);
  CHECK(site.node.next_id("warm") == 1);

  site.proxy.freeze(true);
  std::vector<HttpClient> waiters = ask_at_once(site.node.port(), 220, segment_route + "cold");
  CHECK(site.node.draw("warm?count=999").ids() == ids_from(2, 999));
  CHECK(site.node.get("/healthz").status == 200);
  waiters.pop_back();  // One that hangs up does no harm.
  for (HttpClient& waiter : waiters) REQUIRE(waiter.read().problem() == "503 store_unavailable");
  wait_until("its wait has ended too", [&] {
    return site.node.metric("leafd_waits_total") == 221 &&
           site.node.metric("leafd_waiting_requests") == 0;
  });
  site.proxy.freeze(false);
  CHECK(final_reply(site.node, segment_route + "cold").body == "1");
}

TEST_CASE("a reply lost after the commit leaves a gap", "[sql][pg]") {
  Site site(long_waits);
  site.db.add_tag("order", 100);
  site.proxy.lose_next_reply(reservation_text);
  // The second range is dropped too, because it came over a connection that was not yet checked.
  CHECK(site.node.next_id("order") == 201);
}

TEST_CASE("a node starts without its database, and serves as soon as that is back", "[sql][pg]") {
  Database db;
  db.add_tag("order", 100);
  SqlServer& server = SqlServer::shared();
  server.kill();
  const Node node({"--db", db.url_text()});
  CHECK(node.get("/healthz").status == 200);
  CHECK(node.get("/readyz").problem() == "503 store_unavailable");
  const Response refusal = node.draw("order");
  CHECK(refusal.problem() == "503 store_unavailable");
  CHECK_THAT(refusal.body, has("check that the database is up") && !has(sql_password));

  server.start();
  CHECK(final_reply(node, segment_route + "order").body == "1");
  node.wait_for_status("/readyz", 200);

  server.kill();
  CHECK(node.draw("order?count=99").ids() == ids_from(2, 99));
  node.wait_for_status("/readyz", 503);
  server.start();
  CHECK(final_reply(node, segment_route + "order").body == "101");
}

TEST_CASE("a third ticket server joins a pair by taking half of the even IDs", "[sql]") {
  SqlServer odd({"--auto-increment-increment=2", "--auto-increment-offset=1"});
  SqlServer even({"--auto-increment-increment=2", "--auto-increment-offset=2"});
  SqlServer third({"--auto-increment-increment=4", "--auto-increment-offset=4"});
  std::array<Database, 3> dbs{Database(odd), Database(even), Database(third)};
  const auto flags = [&](const std::vector<int>& servers) {
    std::string urls;
    for (const int server : servers) urls += (urls.empty() ? "" : ",") + dbs.at(server).url_text();
    return set({"segment.source=stub", "stub.servers=" + urls});
  };
  for (const int server : {0, 1}) dbs.at(server).run("INSERT INTO sequence_id VALUES (NULL, 'a')");
  const Node on_odd(flags({0, 1}));
  const Node on_even(flags({1, 0}));
  std::vector<IdList> drawn{on_even.draw("a?count=5000").ids()};
  CHECK_THAT(run_leafd(flags({0, 1, 2})).output, has("overlap"));

  // The steps of docs/deployment.md.
  dbs[1].run("SET GLOBAL auto_increment_increment = 4");
  const std::int64_t highest = dbs[1].number("SELECT MAX(id) FROM sequence_id");
  dbs[2].run("ALTER TABLE sequence_id AUTO_INCREMENT = " + std::to_string(highest + 10'000'000));
  dbs[2].run("REPLACE INTO sequence_id (service_name) VALUES ('a')");
  REQUIRE(run_leafd(flags({2}) + Args{"recover", "--nothing-lost", "--apply"}).exit_code == 0);
  const Node on_third(flags({2, 0, 1}));

  for (const Node* node : {&on_odd, &on_even, &on_third})
    drawn.push_back(node->draw("a?count=100000").ids());
  CHECK(count_duplicates(drawn) == 0);
  CHECK(drawn[2].back() % 4 == 2);
  CHECK(drawn[3].back() % 4 == 0);
}

TEST_CASE("an odd and even pair of ticket servers survives the loss of either", "[sql]") {
  SqlServer odd({"--auto-increment-increment=2", "--auto-increment-offset=1"});
  SqlServer even({"--auto-increment-increment=2", "--auto-increment-offset=2"});
  Database odd_db(odd);
  Database even_db(even);
  for (Database* db : {&odd_db, &even_db}) db->run("INSERT INTO sequence_id VALUES (NULL, 'a')");
  odd_db.run("INSERT INTO sequence_id VALUES (NULL, 'odd-only')");
  const Args flags = set({"segment.source=stub", "segment.default_step=10",
                          "stub.servers=" + odd_db.url_text() + "," + even_db.url_text()});
  const Node node(flags);
  CHECK(node.draw("a?count=3").ids() == IdList{5, 7, 9});

  node.wait_for_status(segment_route + "odd-only", 200);
  odd.kill();
  const IdList without_odd = final_reply(node, segment_route + "a?count=1000").ids();
  CHECK(without_odd.back() % 2 == 0);
  CHECK(node.draw("odd-only?count=1000").problem() == "503 store_unavailable");
  CHECK(node.draw("odd-only").status == 200);
  CHECK(node.draw("neither").status == 404);
  odd.start();
  even_db.rename_table("sequence_id", "hidden");
  const IdList without_even = final_reply(node, segment_route + "a?count=100000").ids();
  CHECK(without_even.back() % 2 == 1);
  CHECK(count_duplicates({{5, 7, 9}, without_odd, without_even}) == 0);

  even_db.rename_table("hidden", "sequence_id");
  even_db.run("SET GLOBAL auto_increment_offset = 1");
  const Finished overlapping = run_leafd(flags);
  CHECK(overlapping.exit_code == 2);
  CHECK_THAT(overlapping.output, has("overlap"));
}

}  // namespace leafd::test
