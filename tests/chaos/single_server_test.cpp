#include <csignal>

#include "chaos/drill.h"
#include "support/catch.h"
#include "support/fault_proxy.h"

namespace leafd::test {

TEST_CASE("one server, through crashes, freezes, cuts and restores", "[chaos][mariadb]") {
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
    drill.inject(Drill::kill_a_node, [&] {
      drill.node(round).kill();
      drill.node(round).start();
    });
    drill.inject("Cut connections, one after its commit", [&] {
      proxy.lose_next_reply("LAST_INSERT_ID(max_id");
      proxy.cut_connections();
    });

    server.run({"USE ids", "CREATE TABLE dump LIKE leaf_alloc",
                "INSERT INTO dump SELECT * FROM leaf_alloc"});
    drill.wait_for_reservations();
    drill.wait_for_reservations();
    drill.inject("Restore an old dump", [&] {
      server.run({"USE ids", "DROP TABLE leaf_alloc", "RENAME TABLE dump TO leaf_alloc"});
    });
  }
  for (int round = 0; round < rounds(1); ++round) {
    drill.inject("Freeze the database for 4 s", [&] { freeze(server); });
    drill.inject("Freeze a node for 4 s", [&] { freeze(drill.node(round).process()); });
  }
  drill.finish();
}

}  // namespace leafd::test
