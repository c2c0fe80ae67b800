#include "stores/redis/server.h"

#include <fmt/core.h>

#include "base/text.h"

namespace leafd::redis {
namespace {

using Level = Finding::Level;

std::string field_of(std::string_view info, std::string_view name) {
  for (const std::string_view line : split(info, '\n')) {
    const auto [key, value] = cut(line, ':');
    if (key == name) return std::string(trim(value));
  }
  return "";
}

Finding judge_role(const Server& server) {
  if (server.is_primary) return {Level::ok, "replication", "it is a primary"};
  return {Level::failure, "replication", "it is a replica; name the primary"};
}

Finding judge_durability(const Server& server, const RedisUrl& url, Use use) {
  if (server.syncs_every_write) return {Level::ok, "durability", "every write is synced"};
  const std::string cause = "it does not sync every write, or does not allow CONFIG GET";
  const std::string remedy =
      "set appendonly yes, appendfsync always and no-appendfsync-on-rewrite no";
  if (use == Use::serials_and_locks) {
    return {
        Level::warning, "durability",
        fmt::format("{}, so a restart can free locks and stops daily serials; {}", cause, remedy)};
  }
  return {
      url.allow_unsynced ? Level::warning : Level::failure, "durability",
      fmt::format("{}, so a crash could repeat IDs; {}, or accept that with redis_allow_unsynced",
                  cause, remedy)};
}

Finding judge_eviction(std::string_view policy, const RedisUrl& url, Use use) {
  // The volatile-* policies evict only keys that have an expiry, and counters have none.
  if (policy == "noeviction" || (use == Use::counters && policy.starts_with("volatile-")))
    return {Level::ok, "eviction", "it evicts none of these keys"};
  return {url.allow_eviction ? Level::warning : Level::failure, "eviction",
          fmt::format("its maxmemory-policy {} may evict leafd's keys; set noeviction, or accept "
                      "that with redis_allow_eviction",
                      in_quotes(policy))};
}

}  // namespace

Result<Server> inspect(Connection& connection, const RedisUrl& url, Use use) {
  const auto replies = connection.run_all(
      {{"INFO"}, {"CONFIG", "GET", "appendfsync"}, {"CONFIG", "GET", "no-appendfsync-on-rewrite"}});
  for (const Result<Reply>& reply : replies) {
    // A server may forbid CONFIG or not have it. Any other failure, such as BUSY, says nothing
    // about its configuration, and must not be mistaken for a server that does not sync.
    if (reply) continue;
    const std::string_view kind = cut(reply.error().detail, ' ').first;
    if (kind != "NOPERM" && kind != "ERR") return reply.error();
  }
  if (!replies[0]) return replies[0].error();
  const std::string& info = replies[0]->at(0);
  // While Redis loads its append-only file, it reports that this file is disabled.
  if (field_of(info, "loading") == "1")
    return Error{ErrorCode::store_unavailable, "Redis is loading its data; retry"};
  const auto is_set = [&](int index, std::string_view value) {
    return replies[index] && !replies[index]->empty() && replies[index]->back() == value;
  };
  Server server{
      .run_id = field_of(info, "run_id"),
      .is_primary = field_of(info, "role") == "master",
      // A promoted replica remembers the id of its old primary.
      .is_promoted = field_of(info, "master_replid2").find_first_not_of('0') != std::string::npos,
      .syncs_every_write =
          field_of(info, "aof_enabled") == "1" && is_set(1, "always") && is_set(2, "no")};
  server.findings = {judge_role(server), judge_durability(server, url, use),
                     judge_eviction(field_of(info, "maxmemory_policy"), url, use)};
  return server;
}

std::vector<Finding> examine(const RedisUrl& url, Use use) {
  Result<Connection> connection = Connection::open(url);
  const Result<Server> server = connection ? inspect(*connection, url, use) : connection.error();
  if (!server) return {{Level::failure, "connection", server.error().detail}};
  std::vector<Finding> findings = server->findings;
  for (const char* command : {"EVAL", "EVALSHA"}) {
    const Result<Reply> reply =
        connection->run({command, "return {}", "1", url.prefix + "history"});
    if (reply || reply.error().detail.starts_with("NOSCRIPT")) continue;
    findings.push_back({Level::failure, "scripts",
                        fmt::format("Redis said {}; give the user the ACL in docs/databases.md",
                                    in_quotes(reply.error().detail))});
    break;
  }
  return findings;
}

}  // namespace leafd::redis
