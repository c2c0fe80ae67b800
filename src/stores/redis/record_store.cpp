#include "guard/encoding.h"
#include "stores/redis/backend.h"
#include "stores/redis/stamps.h"

namespace leafd::redis {
namespace {

// Keeps the guard's records, by running the actions of lua/records.lua. Serials on Redis have no
// stamps, because any name is served: a break that stops serials stops all of them.
class RedisRecords final : public guard::RecordStore {
 public:
  RedisRecords(const RedisUrl& url, Use use)
      : origin_key_(guard_key(url, use, "origin")),
        nodes_key_(guard_key(url, use, "nodes")),
        stamps_key_(stamps_key(url)),
        session_(url, use) {}

  Result<guard::Reading> read() override {
    session_.allow_connecting(true);
    const Reply reply = TRY(run({"read"}));
    session_.allow_connecting(false);

    // lua/history.lua changes `since` at a promotion, and at a restart that can have lost writes.
    guard::Reading reading{{.id = session_.seen().since,
                            .instance = {.started_ms = checksum(session_.server().run_id)},
                            .now_ms = parse_integer(reply.at(0)).value_or(0) / 1000,
                            .is_durable = session_.server().syncs_every_write}};
    if (!reply.at(1).empty()) reading.origin = TRY(guard::decode_origin(reply.at(1)));
    const Fields nodes = TRY(scan(nodes_key_));
    for (const auto& [node, text] : nodes)
      reading.nodes.push_back(TRY(guard::decode_heartbeat(cut(text, ' ').second)));
    return reading;
  }

  Status write_origin(const guard::Origin& origin) override {
    return run({"write_origin", std::to_string(origin.revision - 1),
                std::to_string(origin.revision), std::to_string(origin.phase()),
                guard::encode(origin)})
        .status();
  }

  Status write_heartbeat(const guard::Heartbeat& heartbeat) override {
    return run({"write_heartbeat", heartbeat.presence.node,
                std::to_string(heartbeat.presence.sequence), guard::encode(heartbeat)})
        .status();
  }

  Status delete_nodes(std::span<const std::string> nodes) override {
    for (const std::string& node : nodes) TRY(session_.run_command("HDEL", nodes_key_, {node}));
    return {};
  }

  Result<guard::Stamps> read_stamps(guard::Kind kind) override {
    guard::Stamps stamps;
    const Fields fields = TRY(kind == guard::Kind::tag ? scan(stamps_key_) : Fields());
    for (const auto& [tag, text] : fields) stamps[tag] = to_stamp(text);
    return stamps;
  }

  Status write_stamps(guard::Kind kind, const guard::Stamps& stamps) override {
    if (kind != guard::Kind::tag) return {};
    std::vector<Call> calls;
    for (const auto& [tag, stamp] : stamps)
      calls.push_back(call({"write_stamp", tag, to_text(stamp)}));
    return in_batches(calls, [&](auto batch) -> Status {
      for (const Result<Reply>& reply : session_.run_all({batch.begin(), batch.end()}))
        TRY(reply.status());
      return {};
    });
  }

  Result<guard::Counters> read_serials() override { return {}; }

 private:
  using Fields = std::map<std::string, std::string>;

  Call call(std::vector<std::string> arguments) const {
    static const std::string script = with_stamps(embedded::records_lua);
    return {script, {origin_key_, nodes_key_, stamps_key_}, std::move(arguments)};
  }
  Result<Reply> run(std::vector<std::string> arguments) {
    return session_.run(call(std::move(arguments)));
  }

  Result<Fields> scan(const std::string& key) {
    Fields fields;
    std::string cursor = "0";
    do {
      const Reply reply = TRY(session_.run_command("HSCAN", key, {cursor, "COUNT", "1000"}));
      cursor = reply.at(0);
      for (std::size_t i = 1; i + 1 < reply.size(); i += 2) fields[reply[i]] = reply[i + 1];
    } while (cursor != "0");
    return fields;
  }

  const std::string origin_key_;
  const std::string nodes_key_;
  const std::string stamps_key_;
  Session session_;
};

}  // namespace

RecordStorePointer record_store(const RedisUrl& url, Use use) {
  return std::make_unique<RedisRecords>(url, use);
}

}  // namespace leafd::redis
