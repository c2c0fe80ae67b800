#include "stores/zookeeper/client.h"

#include <fmt/core.h>
#define THREADED  // Declares the synchronous calls.
#include <zookeeper/zookeeper.h>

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

}  // namespace

Client::Client(std::string hosts, std::chrono::seconds timeout)
    : hosts_(std::move(hosts)), timeout_(timeout), next_server_(secure_random()) {}

// The C client is given one address at a time. With a list, it fails a call if the first server
// that it tries is down, and rejects the whole list if one name does not resolve.
Client::Session Client::connect(std::string_view server) const {
  static std::once_flag silenced;
  std::call_once(silenced, zoo_set_debug_level, ZooLogLevel());
  // The C client gives up on a silent server after two thirds of the session timeout.
  const auto session_ms = static_cast<int>(timeout_ / 1ms * 3 / 2);
  // A name may stand for several servers, or for both an IPv4 and an IPv6 address.
  const HostPort named = parse_host_port(server).value_or(HostPort());
  const Result<std::vector<std::string>> hosts = resolve(named.host);
  for (const std::string& host : hosts ? *hosts : std::vector<std::string>()) {
    const std::string address = fmt::format("{}:{}", host, named.port);
    zhandle_t* const zk = zookeeper_init(address.c_str(), nullptr, session_ms, nullptr, nullptr, 0);
    if (zk == nullptr) continue;
    Session session(zk, zookeeper_close);
    const int code = zoo_exists(zk, "/", 0, nullptr);
    if (code == ZOK || code == ZNOAUTH) return session;
  }
  return nullptr;
}

std::vector<std::string> Client::unreachable_servers() const {
  std::vector<std::string> unreachable;
  for (const std::string_view server : split(hosts_, ',')) {
    if (!connect(server)) unreachable.emplace_back(server);
  }
  return unreachable;
}

template <typename Call>
Result<int> Client::ask(Call call) {
  const std::vector<std::string_view> servers = split(hosts_, ',');
  for (std::size_t tried = 0; !session_ && tried < servers.size(); ++tried)
    session_ = connect(servers[next_server_++ % servers.size()]);
  const int code = session_ ? call(static_cast<zhandle_t*>(session_.get())) : ZCONNECTIONLOSS;
  if (code == ZOK || code == ZNONODE || code == ZNODEEXISTS || code == ZBADVERSION) return code;
  session_.reset();
  return Error{ErrorCode::store_unavailable,
               "ZooKeeper at {}: {}; check that it is up and can be reached", in_quotes(hosts_),
               zerror(code)};
}

Result<std::optional<Client::Node>> Client::get(const std::string& path) {
  std::string data(largest_node, '\0');
  int size = largest_node;
  Stat stat{};
  const auto read = [&](zhandle_t* zk) {
    return zoo_get(zk, path.c_str(), 0, data.data(), &size, &stat);
  };
  if (TRY(ask(read)) != ZOK) return {};
  data.resize(std::max(size, 0));
  return std::optional(Node{data, stat.version, stat.mtime, stat.mzxid});
}

Result<bool> Client::exists(const std::string& path) {
  return TRY(ask([&](zhandle_t* zk) { return zoo_exists(zk, path.c_str(), 0, nullptr); })) == ZOK;
}

Result<std::vector<std::string>> Client::children(const std::string& path) {
  String_vector found{};
  TRY(ask([&](zhandle_t* zk) { return zoo_get_children(zk, path.c_str(), 0, &found); }));
  std::vector<std::string> names(found.data, found.data + found.count);
  deallocate_String_vector(&found);
  return names;
}

Result<int> Client::create(const std::string& path, const std::string& data, int mode) {
  return ask([&](zhandle_t* zk) {
    return zoo_create(zk, path.c_str(), data.data(), size_of(data), &ZOO_OPEN_ACL_UNSAFE, mode,
                      nullptr, 0);
  });
}

Status Client::ensure(const std::string& path, const std::string& data) {
  if (TRY(create(path, data, ZOO_PERSISTENT)) != ZNONODE) return {};
  TRY(ensure(path.substr(0, path.rfind('/')), ""));
  return ensure(path, data);
}

Status Client::create_numbered(const std::string& prefix, const std::string& data) {
  return create(prefix, data, ZOO_PERSISTENT_SEQUENTIAL).status();
}

Result<bool> Client::write(const std::string& path, const std::string& data,
                           std::optional<std::int32_t> version) {
  if (!version) return TRY(create(path, data, ZOO_PERSISTENT)) == ZOK;
  const auto set = [&](zhandle_t* zk) {
    return zoo_set(zk, path.c_str(), data.data(), size_of(data), *version);
  };
  return TRY(ask(set)) == ZOK;
}

}  // namespace leafd::zookeeper
