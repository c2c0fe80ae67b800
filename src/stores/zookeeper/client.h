#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

namespace leafd::zookeeper {

// A client for a ZooKeeper ensemble. It opens a session with one server on first use, and after a
// failure moves to the next server that answers. This is the only class that uses ZooKeeper's C
// client. Calls block. Its owner, usually a registry, may use it from one thread at a time.
class Client {
 public:
  // A znode, which is not to be confused with a node of leafd.
  struct Node {
    std::string data;
    std::int32_t version = 0;
    std::int64_t changed_ms = 0;  // By the leader's clock.
    std::int64_t change_id = 0;   // The zxid, which orders all changes in the ensemble.
  };

  // `hosts` is a comma-separated list of HOST:PORT, without a chroot. `timeout` applies to each
  // server separately.
  Client(std::string hosts, std::chrono::seconds timeout);

  // Tries to open a session with each server, and returns the servers for which that fails.
  std::vector<std::string> unreachable_servers() const;

  Result<bool> exists(const std::string& path);
  // Returns nullopt if there is no such znode.
  Result<std::optional<Node>> get(const std::string& path);
  Result<std::vector<std::string>> children(const std::string& path);

  // Creates the znode and its parents, unless they exist.
  Status ensure(const std::string& path, const std::string& data);
  // Creates a sequential znode, whose name is `prefix` followed by ten digits.
  Status create_numbered(const std::string& prefix, const std::string& data);
  // Returns false unless the znode has this version. Without one, it creates the znode if it is
  // new.
  Result<bool> write(const std::string& path, const std::string& data,
                     std::optional<std::int32_t> version);

 private:
  using Session = std::shared_ptr<void>;  // It owns a zhandle_t, whose header only client.cpp sees.

  // Returns null if the server does not answer.
  Session connect(std::string_view server) const;

  // Runs `call` on the session's handle, and connects first if necessary. Returns its code if that
  // is success or describes a znode, like ZNONODE. Any other code is an error and ends the session.
  template <typename Call>
  Result<int> ask(Call call);
  Result<int> create(const std::string& path, const std::string& data, int mode);

  const std::string hosts_;
  const std::chrono::seconds timeout_;
  std::size_t next_server_;
  Session session_;
};

}  // namespace leafd::zookeeper
