#include "app/stores.h"

#include <fmt/format.h>

#include "base/state_dir.h"
#include "base/text.h"
#include "segment/failover.h"
#include "store/mysql/connection.h"
#include "store/mysql/leaf_alloc_store.h"
#include "store/redis/stores.h"
#include "store/sqlite/sqlite_store.h"

namespace leafd::app {
namespace {

class NoSource final : public RangeSource {
 public:
  Status ping() override { return {}; }
  Result<std::vector<TagRow>> list() override { return {}; }
  Result<std::optional<TagRow>> find(const std::string& /*tag*/) override { return segments_off(); }
  Status create(const std::string& /*tag*/, std::int64_t /*step*/) override {
    return segments_off();
  }
  Result<std::optional<Range>> reserve(const std::string& /*tag*/,
                                       std::int64_t /*count*/) override {
    return segments_off();
  }
};

std::vector<std::string> hosts_of(const std::vector<MysqlUrl>& urls) {
  std::vector<std::string> hosts;
  for (const MysqlUrl& url : urls) {
    for (const HostPort& host : url.hosts) hosts.push_back(to_string(host));
  }
  return hosts;
}

// As redis-cli reads it.
std::string redis_word(std::string_view text) {
  std::string word;
  for (const unsigned char c : text) {
    const bool is_special = c < ' ' || c == '"' || c == '\\' || c == '\x7f';
    word += is_special ? fmt::format("\\x{:02x}", c) : std::string(1, static_cast<char>(c));
  }
  return '"' + word + '"';
}

std::vector<Store> ticket_servers(const Settings& settings) {
  const std::vector<MysqlUrl>& urls = settings.stub_servers;
  const auto factories = mysql::stub_stores(urls, settings.stub, settings.segment.default_step);
  std::vector<Store> stores;
  for (std::size_t i = 0; i < urls.size(); ++i) {
    // Marks go by the place in the list, so that a replacement takes over those of the old server.
    stores.push_back(
        {fmt::format("{} on {}{}", in_quotes(settings.stub.name), describe(urls[i]),
                     urls.size() > 1 ? "; IDs rise per ticket server, not per node" : ""),
         {{"stub", urls[i].database, settings.stub.name, std::to_string(i)}, hosts_of(urls)},
         factories[i]});
  }
  return stores;
}

}  // namespace

Result<std::vector<Store>> configured_stores(const Settings& settings) {
  if (settings.source == SegmentSource::off) return std::vector<Store>();
  if (settings.source == SegmentSource::stub) return ticket_servers(settings);
  if (const RedisUrl& url = settings.redis; settings.source == SegmentSource::redis) {
    return std::vector{
        Store{"counters on " + describe(url),
              {{"redis", std::to_string(url.database), url.prefix}, {to_string(url.host)}},
              redis::tag_stores(url, settings.segment.default_step)}};
  }
  if (const auto* url = std::get_if<MysqlUrl>(&settings.db)) {
    return std::vector{Store{"leaf_alloc on " + describe(*url),
                             {{"leaf_alloc", url->database}, hosts_of({*url})},
                             mysql::leaf_alloc_stores(*url)}};
  }
  if (Status created = create_state_dir(settings.state_dir); !created) return created.error();
  const auto file =
      std::filesystem::absolute(std::get<SqliteUrl>(settings.db).file).lexically_normal();
  const Result<TagStoreFactory> open = sqlite::open_stores(file);
  if (!open) return open.error();
  return std::vector{Store{
      fmt::format("the SQLite file {}, which is for one node only; for more, use --db mysql://...",
                  in_quotes(file.string())),
      {{"sqlite", file.filename()}, {file.parent_path()}},
      *open}};
}

Result<RangeSourceFactory> guarded_source(const Settings& settings,
                                          const std::vector<Store>& stores, GuardEvents& events) {
  if (stores.empty()) return RangeSourceFactory([] { return std::make_shared<NoSource>(); });
  std::vector<RangeSourceFactory> guarded;
  for (const Store& store : stores) {
    const auto marks = Marks::open(settings.state_dir, store.scope);
    if (!marks) return marks.error();
    guarded.push_back(with_guard(store.open, *marks, settings.segment.safety_gap, events));
  }
  return with_failover(guarded);
}

std::string how_to_set_step(const Settings& settings, const std::string& tag, std::int64_t step) {
  if (settings.source == SegmentSource::stub)
    return fmt::format("--set segment.default_step={}", step);
  if (settings.source == SegmentSource::redis)
    return fmt::format("HSET {} {} {}", redis_word(settings.redis.prefix + "tag:step"),
                       redis_word(tag), step);
  // What quotes and backslashes mean depends on the client and on sql_mode; hex does not.
  const auto is_special = [](unsigned char c) {
    return c < ' ' || c == '\'' || c == '\\' || c == '\x7f';
  };
  std::string name = "'" + tag + "'";
  if (std::ranges::any_of(tag, is_special)) {
    const std::vector<unsigned char> bytes(tag.begin(), tag.end());
    name = std::holds_alternative<MysqlUrl>(settings.db)
               ? mysql::literal(tag)
               : fmt::format("CAST(X'{:02x}' AS TEXT)", fmt::join(bytes, ""));
  }
  return fmt::format("UPDATE leaf_alloc SET step = {} WHERE biz_tag = {};", step, name);
}

Error segments_off() {
  return {ErrorCode::disabled, "segment IDs are off; set segment.source, or leaf.segment.enable"};
}

}  // namespace leafd::app
