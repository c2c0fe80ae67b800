#include "stores/zookeeper/client.h"

#include <fmt/core.h>
#include <netdb.h>
#define THREADED  // Declares the synchronous calls.
#include <zookeeper/zookeeper.h>

#include <array>
#include <mutex>

#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "base/url.h"

namespace leafd::zookeeper {
namespace {

constexpr int largest_node = 1024;

int size_of(const std::string& data) {
  return static_cast<int>(data.size());
}

// A name may stand for several servers, or for both an IPv4 and an IPv6 address.
std::vector<std::string> addresses_of(const std::string& server) {
  const HostPort named = parse_host_port(server).value_or(HostPort());
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (::getaddrinfo(named.host.c_str(), nullptr, &hints, &found) != 0) return {};
  std::vector<std::string> addresses;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> host{};
    if (::getnameinfo(entry->ai_addr, entry->ai_addrlen, host.data(), host.size(), nullptr, 0,
                      NI_NUMERICHOST) == 0)
      addresses.push_back(fmt::format("{}:{}", host.data(), named.port));
  }
  ::freeaddrinfo(found);
  return addresses;
}

}  // namespace

struct Client::Session {
  std::unique_ptr<zhandle_t, int (*)(zhandle_t*)> handle;
};

Client::Client(std::string hosts, std::chrono::seconds timeout)
    : hosts_(std::move(hosts)), timeout_(timeout), next_server_(secure_random()) {
  for (const std::string_view server : split(hosts_, ',')) servers_.emplace_back(server);
}

Client::~Client() = default;

// The C client is given one address at a time. With a list, it fails a call if the first server
// that it tries is down, and rejects the whole list if one name does not resolve.
std::unique_ptr<Client::Session> Client::connect(const std::string& server) const {
  static std::once_flag silenced;
  std::call_once(silenced, zoo_set_debug_level, ZooLogLevel());
  // The C client gives up on a silent server after two thirds of the session timeout.
  const auto session_ms = static_cast<int>(timeout_ / 1ms * 3 / 2);
  for (const std::string& address : addresses_of(server)) {
    Session session{{zookeeper_init(address.c_str(), nullptr, session_ms, nullptr, nullptr, 0),
                     zookeeper_close}};
    if (!session.handle) continue;
    const int code = zoo_exists(session.handle.get(), "/", 0, nullptr);
    if (code == ZOK || code == ZNOAUTH) return std::make_unique<Session>(std::move(session));
  }
  return nullptr;
}

std::vector<std::string> Client::unreachable_servers() const {
  std::vector<std::string> unreachable;
  for (const std::string& server : servers_) {
    if (!connect(server)) unreachable.push_back(server);
  }
  return unreachable;
}

template <typename Call>
Result<int> Client::ask(Call call) {
  for (std::size_t tried = 0; !session_ && tried < servers_.size(); ++tried)
    session_ = connect(servers_[next_server_++ % servers_.size()]);
  const int code = session_ ? call(session_->handle.get()) : ZCONNECTIONLOSS;
  if (code == ZOK || code == ZNONODE || code == ZNODEEXISTS || code == ZBADVERSION) return code;
  session_.reset();
  return Error{ErrorCode::store_unavailable,
               "ZooKeeper at {}: {}; check that it is up and can be reached", in_quotes(hosts_),
               zerror(code)};
}

Result<bool> Client::exists(const std::string& path) {
  const Result<int> code =
      ask([&](zhandle_t* zk) { return zoo_exists(zk, path.c_str(), 0, nullptr); });
  if (!code) return code.error();
  return *code == ZOK;
}

Result<std::optional<Client::Node>> Client::get(const std::string& path) {
  std::string data(largest_node, '\0');
  int size = largest_node;
  Stat stat{};
  const Result<int> code =
      ask([&](zhandle_t* zk) { return zoo_get(zk, path.c_str(), 0, data.data(), &size, &stat); });
  if (!code) return code.error();
  if (*code != ZOK) return std::optional<Node>();
  data.resize(std::max(size, 0));
  return std::optional(Node{data, stat.version, stat.mtime, stat.mzxid});
}

Result<std::vector<std::string>> Client::children(const std::string& path) {
  String_vector found{};
  const Result<int> code =
      ask([&](zhandle_t* zk) { return zoo_get_children(zk, path.c_str(), 0, &found); });
  std::vector<std::string> names(found.data, found.data + found.count);
  deallocate_String_vector(&found);
  if (!code) return code.error();
  return names;
}

Status Client::ensure(const std::string& path, const std::string& data) {
  const Result<int> code = ask([&](zhandle_t* zk) {
    return zoo_create(zk, path.c_str(), data.data(), size_of(data), &ZOO_OPEN_ACL_UNSAFE,
                      ZOO_PERSISTENT, nullptr, 0);
  });
  if (!code) return code.error();
  if (*code != ZNONODE) return {};
  const Status parent = ensure(path.substr(0, path.rfind('/')), "");
  return parent ? ensure(path, data) : parent;
}

Status Client::create_numbered(const std::string& prefix, const std::string& data) {
  const Result<int> code = ask([&](zhandle_t* zk) {
    return zoo_create(zk, prefix.c_str(), data.data(), size_of(data), &ZOO_OPEN_ACL_UNSAFE,
                      ZOO_PERSISTENT_SEQUENTIAL, nullptr, 0);
  });
  return code.status();
}

Result<bool> Client::write(const std::vector<Write>& writes) {
  std::vector<zoo_op_t> operations;
  for (const auto& [path, data, version] : writes) {
    zoo_op_t* operation = &operations.emplace_back();
    if (version) {
      zoo_set_op_init(operation, path.c_str(), data.data(), size_of(data), *version, nullptr);
    } else {
      zoo_create_op_init(operation, path.c_str(), data.data(), size_of(data), &ZOO_OPEN_ACL_UNSAFE,
                         ZOO_PERSISTENT, nullptr, 0);
    }
  }
  std::vector<zoo_op_result_t> results(writes.size());
  const Result<int> code = ask([&](zhandle_t* zk) {
    return zoo_multi(zk, static_cast<int>(writes.size()), operations.data(), results.data());
  });
  if (!code) return code.error();
  return *code == ZOK;
}

}  // namespace leafd::zookeeper
