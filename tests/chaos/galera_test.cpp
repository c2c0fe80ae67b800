// Needs Galera's library, rsync, lsof, and MariaDB's wsrep_sst_rsync on the PATH.

#include <fmt/core.h>

#include "chaos/drill.h"
#include "support/catch.h"

namespace leafd::test {
namespace {

// Three members of a MariaDB Galera cluster.
class Galera {
 public:
  Galera() {
    for (std::size_t i = 0; i < gossip_.size(); ++i) {
      // Each starts alone, to create the test's user, and then again as a member.
      members_.emplace_back().kill();
      start(i, i == 0 ? Args{"--wsrep-new-cluster"} : Args{});
    }
  }

  SqlServer& member(std::size_t index) { return members_[index]; }
  std::vector<std::uint16_t> ports() const {
    return {members_[0].port(), members_[1].port(), members_[2].port()};
  }

  void start(std::size_t index, const Args& options = {}) {
    members_[index].start(
        options +
        Args{"--wsrep-on=ON", "--wsrep-provider=/usr/lib/galera/libgalera_smm.so",
             "--binlog-format=ROW", "--innodb-autoinc-lock-mode=2", "--wsrep-sst-method=rsync",
             "--wsrep-node-address=127.0.0.1", fmt::format("--wsrep-node-name=member{}", index),
             fmt::format("--wsrep-sst-receive-address=127.0.0.1:{}", free_port()),
             fmt::format("--wsrep-cluster-address=gcomm://127.0.0.1:{},127.0.0.1:{},127.0.0.1:{}",
                         gossip_[0], gossip_[1], gossip_[2]),
             fmt::format("--wsrep-provider-options=gmcast.listen_addr=tcp://"
                         "127.0.0.1:{};ist.recv_addr=127.0.0.1:{};gcache.size=16M",
                         gossip_.at(index), free_port())});
    wait_until("the member is in step", [&] {
      return members_[index].run({"SHOW STATUS LIKE 'wsrep_local_state_comment'"}).at(0).at(1) ==
             "Synced";
    });
  }

 private:
  const std::array<std::uint16_t, 3> gossip_{free_port(), free_port(), free_port()};
  std::deque<SqlServer> members_;
};

}  // namespace

TEST_CASE("Galera, through the loss of a member", "[chaos][mariadb]") {
  Galera galera;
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
        [&] { galera.start(in_use); });
  }
  drill.finish();
}

TEST_CASE("Galera retries conflicts", "[chaos][mariadb]") {
  Galera galera;
  check_conflicting_writers(galera.member(0), galera.ports());
}

}  // namespace leafd::test
