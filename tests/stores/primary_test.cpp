#include <csignal>

#include "stores/mysql/parts.h"
#include "support/catch.h"
#include "support/node.h"
#include "support/restores.h"
#include "support/sql_server.h"

namespace leafd::test {
namespace {

// Two servers with the same table, which do not replicate unless told to.
struct TwoServers {
  TwoServers() {
    for (const SqlServer* server : {&first, &second}) {
      must(mysql::create_schema(server->url("ids"), TableShape{"leaf_alloc"}));
      server->run({"INSERT INTO ids.leaf_alloc (biz_tag, step) VALUES ('order', 10)"});
    }
  }

  static std::string max_id(const SqlServer& server) {
    return must(server.run({"SELECT max_id FROM ids.leaf_alloc"}).at(0).at(0));
  }

  SqlServer first{{"--server-id=1"}};
  SqlServer second{{"--server-id=2"}};
  Args strict = set({"segment.strict_order=true"});
  Args both = strict + Args{"--db", url_text({first.port(), second.port()}, "ids")};
};

}  // namespace

TEST_CASE_METHOD(TwoServers, "a node follows the writable host, and skips the gap when it moves",
                 "[sql]") {
  first.run({"SET GLOBAL read_only = 1"});
  const Node node(both + set({"db_timeout_seconds=1"}));
  CHECK(node.next_id("order") == 1);
  CHECK(max_id(first) == "1");

  // The test's user could write through read_only, and the new primary is not behind our mark.
  first.run({"UPDATE ids.leaf_alloc SET max_id = 5"});
  second.run({"SET GLOBAL read_only = 1"});
  CHECK_THAT(node.draw("order").body, has("is read-only"));
  node.wait_for_status("/readyz", 503);
  first.run({"SET GLOBAL read_only = 0"});
  CHECK_THAT(final_reply(node, segment_route + "order").ids().at(0), is_one_gap_above(5, 1));
  CHECK(max_id(second) == "2");

  first.signal(SIGSTOP);
  second.run({"SET GLOBAL read_only = 0"});
  node.wait_for_status(segment_route + "order", 200);
  // A request that timed out during the move may have used up an ID too.
  const std::int64_t skipped = node.next_id("order") - 20'000'007;
  CHECK(skipped >= 0);
  CHECK(skipped < 100);
}

TEST_CASE_METHOD(TwoServers, "a host that was writable beside the primary does not inherit",
                 "[sql]") {
  second.run({"SET GLOBAL read_only = 1"});
  const Node node(both + set({"db_timeout_seconds=1"}));
  CHECK(node.next_id("order") == 1);
  second.run({"SET GLOBAL read_only = 0"});
  node.wait_for_log("is writable beside the primary");
  CHECK(node.next_id("order") == 2);

  first.signal(SIGSTOP);
  wait_until("the node says why", [&] {
    return node.draw("order").body.find("was writable beside") != std::string::npos;
  });
  CHECK(max_id(second) == "1");
  first.signal(SIGCONT);
  node.wait_for_status(segment_route + "order", 200);

  first.run({"SET GLOBAL read_only = 1"});
  node.wait_for_status(segment_route + "order", 200);
  CHECK(max_id(second) != "1");
}

TEST_CASE_METHOD(TwoServers, "a verdict on a host holds for all schemes, and after a restart",
                 "[sql]") {
  second.run({"SET GLOBAL read_only = 1"});
  Node node(both + set({"segment.wait_ms=300"}));
  node.wait_for_status(segment_route + "order", 200);
  second.run({"SET GLOBAL read_only = 0"});
  node.wait_for_log("is writable beside the primary");
  node.wait_for_status(snowflake_route, 200);

  node.kill();
  first.kill();
  node.start();
  node.wait_for_refusal(segment_route + "order", "was writable beside");
  CHECK(node.get(uid_route).status == 503);
  CHECK(max_id(second) == "1");
  CHECK(second.run({"SELECT * FROM ids.leaf_worker"}).empty());
  first.start();
  node.wait_for_status(segment_route + "order", 200);
}

TEST_CASE_METHOD(TwoServers, "a node does not choose between two writable hosts", "[sql]") {
  const Node node(both);
  CHECK_THAT(node.draw("order").body, has("both") && has("are writable"));
}

TEST_CASE_METHOD(TwoServers, "a replica is refused even if it is writable", "[sql]") {
  const std::string port = std::to_string(second.port());
  // MariaDB's usual statement for a replica's status does not show a source that has a name.
  first.run(testing_mysql() ? Args{"CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', "
                                   "SOURCE_USER = 'nobody', SOURCE_PORT = " +
                                       port,
                                   "START REPLICA"}
                            : Args{"CHANGE MASTER 'named' TO MASTER_HOST = '127.0.0.1', "
                                   "MASTER_USER = 'nobody', MASTER_PORT = " +
                                       port,
                                   "START ALL SLAVES"});
  CHECK(Node(both).next_id("order") == 1);
  const Args replica_only = strict + Args{"--db", url_text({first.port()}, "ids")};
  CHECK_THAT(Node(replica_only).draw("order").body, has("is a replica"));
  CHECK(max_id(first) == "1");
  CHECK(Node(replica_only + set({"db_allow_replica=true"})).next_id("order") == 1);
}

}  // namespace leafd::test
