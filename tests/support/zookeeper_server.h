#pragma once

#include "support/checks.h"
#include "support/loopback.h"
#include "support/process.h"

namespace leafd::test {

// A real server with its own files and port.
class ZookeeperServer {
 public:
  // One for all tests, each of which takes its own name under /snowflake.
  static ZookeeperServer& shared() {
    static ZookeeperServer server;
    return server;
  }

  std::uint16_t port() const { return port_; }

 private:
  ZookeeperServer() {
    wait_until("ZooKeeper answers", [&] {
      if (process_.has_ended()) throw std::runtime_error("ZooKeeper ended: " + process_.output());
      const std::unique_ptr<Wire> wire = Wire::connect(port_);
      return wire->send("srvr") && wire->receive().starts_with("Zookeeper version");
    });
  }

  const std::uint16_t port_ = free_port();
  TempDir dir_;
  Process process_{
      {"java", "-cp", "/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar",
       "org.apache.zookeeper.server.ZooKeeperServerMain",
       dir_.write("zoo.cfg",
                  "clientPortAddress=127.0.0.1\nadmin.enableServer=false\ntickTime=500\n"
                  "clientPort=" +
                      std::to_string(port_) + "\ndataDir=" + dir_ / "data")}};
};

}  // namespace leafd::test
