#pragma once

#include <fmt/format.h>

#include "support/checks.h"
#include "support/sql_server.h"

namespace leafd::test {

// The members of a MariaDB Galera cluster.
class Galera {
 public:
  explicit Galera(std::size_t size) {
    for (std::size_t i = 0; i < size; ++i) gossip_.push_back(free_port());
    for (std::size_t i = 0; i < size; ++i) {
      // Each starts alone, to create the test's user, and then again as a member.
      members_.emplace_back().kill();
      start(i, i == 0 ? Args{"--wsrep-new-cluster"} : claim_empty_history(members_.back()));
    }
  }

  SqlServer& member(std::size_t index) { return members_[index]; }
  std::vector<std::uint16_t> ports() const {
    std::vector<std::uint16_t> ports;
    for (const SqlServer& member : members_) ports.push_back(member.port());
    return ports;
  }

  // A member that was killed copies another's files. That needs rsync, lsof and wsrep_sst_rsync,
  // and does not work as root.
  void start(std::size_t index, const Args& options = {}) {
    members_[index].start(
        options + Args{"--wsrep-on=ON", "--wsrep-provider=/usr/lib/galera/libgalera_smm.so",
                       "--binlog-format=ROW", "--innodb-autoinc-lock-mode=2",
                       "--wsrep-sst-method=rsync", "--wsrep-node-address=127.0.0.1",
                       fmt::format("--wsrep-node-name=member{}", index),
                       fmt::format("--wsrep-sst-receive-address=127.0.0.1:{}", free_port()),
                       fmt::format("--wsrep-cluster-address=gcomm://127.0.0.1:{}",
                                   fmt::join(gossip_, ",127.0.0.1:")),
                       fmt::format("--wsrep-provider-options=gmcast.listen_addr=tcp://"
                                   "127.0.0.1:{};ist.recv_addr=127.0.0.1:{};gcache.size=16M",
                                   gossip_.at(index), free_port())});
    wait_until("the member is in step", [&] {
      return members_[index].run({"SHOW STATUS LIKE 'wsrep_local_state_comment'"}).at(0).at(1) ==
             "Synced";
    });
  }

 private:
  // The cluster has no data yet, so a new member needs no copy of its files.
  Args claim_empty_history(const SqlServer& member) const {
    mysql::Variables status =
        mysql::to_variables(members_.front().run({"SHOW STATUS LIKE 'wsrep%'"}));
    const std::string& uuid = status["wsrep_cluster_state_uuid"];
    const std::string& position = status["wsrep_last_committed"];
    std::ofstream(member.data_dir() + "/grastate.dat")
        << fmt::format("version: 2.1\nuuid: {}\nseqno: {}\nsafe_to_bootstrap: 0\n", uuid, position);
    return {fmt::format("--wsrep-start-position={}:{}", uuid, position)};
  }

  std::vector<std::uint16_t> gossip_;
  std::deque<SqlServer> members_;
};

}  // namespace leafd::test
