#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "schemes/snowflake/layout.h"
#include "stores/zookeeper/client.h"
#include "support/catch.h"
#include "support/fault_proxy.h"
#include "support/restores.h"
#include "support/zookeeper_server.h"

namespace leafd::test {
namespace {

// One leaf.name on the shared server, and what Leaf would do there.
struct Ensemble {
  explicit Ensemble(const std::string& leaf_name)
      : name(leaf_name), forever("/snowflake/" + leaf_name + "/forever") {}

  Args flags(int port, std::uint16_t server = ZookeeperServer::shared().port()) const {
    return set({"snowflake.registry=zookeeper", fmt::format("zookeeper=127.0.0.1:{}", server),
                "snowflake.name=" + name, "snowflake.ip=10.0.0.1",
                fmt::format("snowflake.port={}", port), "snowflake.lease_ms=2000",
                "db_timeout_seconds=1"});
  }

  void start_leaf(int port, std::int64_t its_time_ms) {
    must(client.ensure(forever, ""));
    must(client.create_numbered(
        fmt::format("{}/10.0.0.1:{}-", forever, port),
        fmt::format(R"({{"ip":"10.0.0.1","port":"{}","timestamp":{}}})", port, its_time_ms)));
  }

  // The nodes that commit 01a9a6b leaves at 10.0.0.1:1 when it is killed, with other times.
  void crash_released_node(const std::string& layout, std::int64_t ceiling_ms) {
    start_leaf(1, ceiling_ms);
    const std::string row = fmt::format(
        R"({{"version":1,"token":949161708688466804,"ceiling_ms":{},"expires_ms":{},"clock_offset_ms":0}})",
        ceiling_ms, unix_ms());
    const std::string ours = "/snowflake/" + name + "/leafd";
    must(client.ensure(ours + "/snowflake", layout));
    must(client.ensure(ours + "/snowflake/0", row));
    must(client.ensure(ours + "/uid", "31s/19/13@1767225600000"));
    must(client.ensure(ours + "/uid/0", row));
  }

  std::string name;
  std::string forever;
  zookeeper::Client client{fmt::format("127.0.0.1:{}", ZookeeperServer::shared().port()), 10s};
};

snowflake::Layout::Fields next_fields(const Node& node,
                                      const snowflake::Layout& layout = snowflake::leaf_layout,
                                      const std::string& route = snowflake_route) {
  Response reply;
  wait_until("it issues", [&] { return (reply = node.get(route)).status == 200; });
  return layout.split(reply.ids().at(0));
}

}  // namespace

TEST_CASE("leafd and Leaf number their nodes together, in Leaf's format", "[zookeeper]") {
  Ensemble ensemble("together");
  ensemble.start_leaf(1, unix_ms());
  const TempDir dir;
  Node node(
      {"--config",
       dir.write("leaf.properties",
                 fmt::format("leaf.name=together\r\nleaf.segment.enable=false\r\n"
                             "leaf.snowflake.enable=true\r\nleaf.snowflake.port=2\r\n"
                             "leaf.snowflake.zk.address=127.0.0.1:{}\r\nsnowflake.ip=10.0.0.1",
                             ZookeeperServer::shared().port()))});
  node.wait_for_status("/readyz", 200);
  CHECK_THAT(node.log(), has("/snowflake/together/forever"));
  CHECK(next_fields(node).worker == 1);
  CHECK(snowflake::uid_layout.split(final_reply(node, uid_route).ids().at(0)).worker == 1);
  ensemble.start_leaf(3, unix_ms());
  node.stop();

  // Leaf starts only if a number follows the first hyphen of every name.
  std::vector<std::string> names = must(ensemble.client.children(ensemble.forever));
  std::ranges::sort(names);
  CHECK(names ==
        Args{"10.0.0.1:1-0000000000", "10.0.0.1:3-0000000002", "leafd@10.0.0.1:2-0000000001"});
  CHECK(nlohmann::json::parse(
            must(must(ensemble.client.get(ensemble.forever + "/" + names[2]))).data) ==
        nlohmann::json{{"ip", "10.0.0.1"}, {"port", "2"}, {"timestamp", 0}});
  node.start();
  CHECK(next_fields(node).worker == 1);
}

TEST_CASE("a node at Leaf's address leaves Leaf its worker id, and starts above its clock",
          "[zookeeper]") {
  Ensemble ensemble("replacing");
  const std::int64_t reported_ms = unix_ms() + 2000;
  ensemble.start_leaf(9, unix_ms());
  ensemble.start_leaf(1, reported_ms);
  CHECK(final_reply(Node(ensemble.flags(2) + set({"snowflake.layout=js53"})), snowflake_route)
            .problem() == "409 layout_mismatch");
  const auto fields = next_fields(Node(ensemble.flags(1)));
  CHECK(fields.worker == 2);
  CHECK(snowflake::leaf_layout.start_of(fields.tick) > reported_ms);
  CHECK(must(must(ensemble.client.get(ensemble.forever + "/10.0.0.1:1-0000000001"))).version == 0);
}

TEST_CASE("the first node leaves worker id 0 to a Leaf that starts at the same moment",
          "[zookeeper]") {
  CHECK(next_fields(Node(Ensemble("first").flags(1))).worker == 1);
}

TEST_CASE("an upgraded node gives up a worker id that Leaf may hold, and its IDs still rise",
          "[zookeeper]") {
  const auto [recorded, worker] = GENERATE(table<std::string, std::int64_t>(
      {{"41/10/12@1288834974657", 1}, {"41/5/7@1767225600000", 0}}));
  const snowflake::Layout layout = must(snowflake::parse_layout(recorded));
  Ensemble ensemble(fmt::format("upgraded{}", worker));
  const std::int64_t ceiling_ms = unix_ms() + 2500;
  ensemble.crash_released_node(recorded, ceiling_ms);

  // Its state directory is empty, so only ZooKeeper knows how far it had got.
  const Node node(ensemble.flags(1) + set({"snowflake.layout=" + recorded}));
  const auto fields = next_fields(node, layout);
  CHECK(fields.worker == worker);
  CHECK(layout.start_of(fields.tick) > ceiling_ms);
  const auto uid = next_fields(node, snowflake::uid_layout, uid_route);
  CHECK(uid.worker == 0);
  CHECK(snowflake::uid_layout.start_of(uid.tick) > ceiling_ms);
}

TEST_CASE("doctor fails if the next worker id does not fit the layout", "[zookeeper]") {
  Ensemble ensemble("full");
  must(ensemble.client.ensure(ensemble.forever + "/10.0.0.1:1-0000001023", ""));
  const Finished doctor =
      run_leafd(Args{"doctor"} + ensemble.flags(1) + set({"segment.source=off"}));
  CHECK(doctor.exit_code == 1);
  CHECK_THAT(doctor.output, has("number 1024"));
}

TEST_CASE("a chroot whose parent is missing is named, and is used once that exists",
          "[zookeeper]") {
  Ensemble ensemble("rooted");
  const Args flags =
      ensemble.flags(1) +
      set({fmt::format("zookeeper=127.0.0.1:{}/apps/ids", ZookeeperServer::shared().port()),
           "segment.source=off"});
  const Finished doctor = run_leafd(Args{"doctor"} + flags);
  CHECK(doctor.exit_code == 1);
  CHECK_THAT(doctor.output, has(R"(no node "/apps")"));

  const Node node(flags);
  CHECK_THAT(node.log(), has("/apps/ids/snowflake/rooted/forever"));
  wait_until("it names the path",
             [&] { return node.get("/readyz").body.find("/apps/ids") != std::string::npos; });
  must(ensemble.client.ensure("/apps", ""));
  next_fields(node);
  CHECK(must(ensemble.client.get("/apps/ids" + ensemble.forever)).has_value());
}

TEST_CASE("doctor warns of a ZooKeeper server that is down, and fails if all are", "[zookeeper]") {
  const Ensemble ensemble("degraded");
  const std::uint16_t up = ZookeeperServer::shared().port();
  const FaultProxy also_up(up);
  const std::uint16_t down = free_port();
  const auto doctor = [&](std::uint16_t second, std::uint16_t third) {
    return run_leafd(
        Args{"doctor"} + ensemble.flags(1) +
        set({fmt::format("zookeeper=127.0.0.1:{},127.0.0.1:{},127.0.0.1:{}", down, second, third),
             "segment.source=off", "db_timeout_seconds=3"}));
  };
  // A session begins at a random server.
  for (int i = 0; i < 5; ++i) {
    const Finished degraded = doctor(up, also_up.port());
    INFO(degraded.output);
    CHECK(degraded.exit_code == 0);
    CHECK_THAT(degraded.output, has(fmt::format("WARN  servers      127.0.0.1:{} does", down)));
  }
  CHECK(doctor(free_port(), free_port()).exit_code == 1);
}

TEST_CASE("other addresses' nodes cost a renewal nothing, even if unreadable", "[zookeeper]") {
  Ensemble ensemble("cluttered");
  ensemble.start_leaf(1, unix_ms());
  must(ensemble.client.create_numbered(ensemble.forever + "/10.0.0.9:1-", ""));
  FaultProxy proxy(ZookeeperServer::shared().port());
  const Node node(ensemble.flags(2, proxy.port()));
  CHECK(next_fields(node).worker == 2);
  const int reads_of_peer = proxy.count("10.0.0.9");
  const int reads_of_own = proxy.count("10.0.0.1:2");
  wait_until("it has renewed", [&] { return proxy.count("10.0.0.1:2") > reads_of_own + 2; });
  CHECK(proxy.count("10.0.0.9") == reads_of_peer);
}

TEST_CASE("of two processes at one address, only one issues at a time", "[zookeeper]") {
  const Ensemble ensemble("twins");
  FaultProxy proxy(ZookeeperServer::shared().port());
  const Node first(ensemble.flags(1, proxy.port()) + set({"snowflake.lease_ms=6000"}));
  const Node second(ensemble.flags(1));
  const auto before = next_fields(first);
  second.wait_for_refusal(snowflake_route, "another process");
  CHECK(second.get(snowflake_route).problem() == "503 lease_lost");

  proxy.freeze(true);
  const auto after = next_fields(second);
  CHECK(first.get(snowflake_route).problem() == "503 lease_lost");
  CHECK(after.worker == before.worker);
  CHECK(after.tick > before.tick);
  proxy.freeze(false);
  wait_until("the first is back", [&] {
    return first.get(snowflake_route).body.find("another process") != std::string::npos;
  });
}

}  // namespace leafd::test
