#include <csignal>
#include <random>

#include "chaos/drill.h"
#include "support/catch.h"
#include "support/fault_proxy.h"

namespace leafd::test {

TEST_CASE("one server, through crashes, freezes, cuts and restores",
          "[chaos][mariadb][postgresql]") {
  SqlServer server;
  FaultProxy proxy(server.port());
  Drill drill("One server", server, {proxy.port()});
  const auto freeze = [](auto& process) {
    process.signal(SIGSTOP);
    std::this_thread::sleep_for(4s);  // Longer than every timeout.
    process.signal(SIGCONT);
  };
  for (int round = 0; round < rounds(3); ++round) {
    drill.inject("Kill the database", [&] {
      server.kill();
      server.start();
    });
    drill.inject("Kill a node", [&] { drill.restart_node(round, /*loses_state=*/false); });
    drill.inject("Restart a node without state",
                 [&] { drill.restart_node(round, /*loses_state=*/true); });
    drill.inject("Cut connections, one after its commit", [&] {
      proxy.lose_next_reply(reservation_text);
      proxy.cut_connections();
    });

    const auto dump_and_go_on = [&] {
      std::string dump = dump_database(server.url("ids"));
      drill.wait_for_reservations();
      return [&server, dump = std::move(dump)] { load_dump(server.url("ids"), dump); };
    };
    drill.inject("Restore a dump", dump_and_go_on());
    drill.inject("Restore a dump, and restart all without state",
                 [&, restore = dump_and_go_on()] { drill.restart_all_without_state(restore); });
  }
  for (int round = 0; round < rounds(1); ++round) {
    drill.inject("Freeze the database for 4 s", [&] { freeze(server); });
    drill.inject("Freeze a node for 4 s", [&] { freeze(drill.node(round).process()); });
  }
  drill.finish();
}

TEST_CASE("the clock floor alone, through restores of any age", "[chaos][mariadb][postgresql]") {
  SqlServer server;
  const MysqlUrl ids = server.url("ids");
  Drill drill("Clock floor, gap 0", server, {server.port()},
              {"segment.clock_floor=true", "segment.safety_gap=0"});
  server.run({"UPDATE leaf_alloc SET step = 1000000 WHERE biz_tag <> 'probe'"}, "ids");
  std::mt19937 random(chaos_seed());
  std::vector<std::string> dumps;
  const auto restore_any_dump = [&] { load_dump(ids, dumps.at(random() % dumps.size())); };
  for (int round = 0; round < rounds(20); ++round) {
    dumps.push_back(dump_database(ids));
    drill.inject("Restore a dump of any age", restore_any_dump);
    drill.inject("Restore a dump of any age, and restart all without state",
                 [&] { drill.restart_all_without_state(restore_any_dump); });
  }
  for (int round = 0; round < rounds(2); ++round) {
    drill.inject("Set all counters to 1, and restart all without state", [&] {
      drill.restart_all_without_state(
          [&] { server.run({"UPDATE leaf_alloc SET max_id = 1"}, "ids"); });
    });
  }
  drill.finish();
}

}  // namespace leafd::test
