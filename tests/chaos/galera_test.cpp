#include "chaos/galera.h"

#include <boost/algorithm/string/replace.hpp>

#include "chaos/drill.h"
#include "support/catch.h"
#include "support/fault_proxy.h"
#include "support/restores.h"

namespace leafd::test {

TEST_CASE("Galera, through the loss of a member", "[chaos][mariadb]") {
  // Only a long run brings members back, since that does not work as root.
  const bool is_long = rounds(1) > 1;
  Galera galera(3);
  Drill drill("Galera", galera.member(0), galera.ports());
  for (int round = 0; round < rounds(1); ++round) {
    // Nodes write to the first member that is fit, and stay with it.
    const std::size_t in_use = round % 2;
    drill.inject(
        "Kill the member in use",
        [&] {
          galera.member(in_use).kill();
          wait_until("another is writable", [&] { return is_writable(galera.member(1 - in_use)); });
        },
        [&] {
          if (is_long) galera.start(in_use);
        });
  }
  CHECK(drill.lifts() == 0);
  CHECK(drill.commands() == 0);
  drill.finish();
}

TEST_CASE("Galera retries conflicts", "[chaos][mariadb]") {
  Galera galera(3);
  check_conflicting_writers(galera.member(0), galera.ports());
}

TEST_CASE("a member that has no global wsrep_on, as in Percona's cluster, counts as Galera",
          "[chaos][mariadb]") {
  Galera galera(1);
  const Database db(galera.member(0));
  FaultProxy proxy(galera.ports().at(0));
  proxy.rewrite_requests([](const std::string& packet) {
    return boost::replace_all_copy(packet, "'wsrep_on'", "'wsrep_no'");
  });
  CHECK_THAT(run_leafd({"doctor", "--db", db.url_text(proxy.port())}).output,
             has("a cluster, whose failovers"));
  CHECK(proxy.count("'wsrep_on'") > 0);
}

TEST_CASE("two Galera clusters of one name are told apart", "[chaos][mariadb]") {
  Galera first(1);
  Galera second(1);
  Database db(first.member(0));
  db.add_tag("order", 10, 101);
  CHECK(Node(on_demand(db.url_text())).next_id("order") == 101);

  const Database copy(second.member(0));
  copy.load(db.dump());
  const std::string both = url_text({first.ports().at(0), second.ports().at(0)}, db.url().database);
  Node(set({"db=" + both, "segment.wait_ms=100"}))
      .wait_for_refusal(segment_route + "order", "are not one cluster");
  CHECK(Node(on_demand(copy.url_text())).draw("order").problem() == "409 store_behind");
}

}  // namespace leafd::test
