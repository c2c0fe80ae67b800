#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

namespace leafd::zookeeper {

// A session with one server of an ensemble. It is opened on first use, and after a failure with the
// next server that answers. The only user of ZooKeeper's C client. One thread at a time uses it.
class Client {
 public:
  struct Node {
    std::string data;
    std::int32_t version = 0;
    std::int64_t changed_ms = 0;  // By the leader's clock.
    std::int64_t change_id = 0;   // Orders all changes of the ensemble.
  };

  struct Write {
    std::string path;
    std::string data;
    std::optional<std::int32_t> version;  // The one to replace. Without it, the node must be new.
  };

  // `hosts` is HOST:PORT with commas between them, and has no chroot. `timeout` is for each server.
  Client(std::string hosts, std::chrono::seconds timeout);
  ~Client();

  // Tries a session with each server, and returns those that give none.
  std::vector<std::string> unreachable_servers() const;

  Result<bool> exists(const std::string& path);
  // Nothing if there is no such node.
  Result<std::optional<Node>> get(const std::string& path);
  Result<std::vector<std::string>> children(const std::string& path);

  // Creates the node and its parents, unless they exist.
  Status ensure(const std::string& path, const std::string& data);
  // Creates a node whose name is `prefix` and ten digits.
  Status create_numbered(const std::string& prefix, const std::string& data);
  // All or none. False if a version has changed.
  Result<bool> write(const std::vector<Write>& writes);

 private:
  struct Session;

  // Nothing if the server does not answer.
  std::unique_ptr<Session> connect(const std::string& server) const;

  // Runs `call` on the session's handle. Its code is returned if it says something of a node.
  template <typename Call>
  Result<int> ask(Call call);

  const std::string hosts_;
  const std::chrono::seconds timeout_;
  std::vector<std::string> servers_;
  std::size_t next_server_;
  std::unique_ptr<Session> session_;
};

}  // namespace leafd::zookeeper
