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
  std::vector<Result<Grant>> refill(std::span<const Refill> refills) override {
    return {refills.size(), segments_off()};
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

std::vector<StoreName> ticket_server_names(const Settings& settings) {
  const std::vector<MysqlUrl>& urls = settings.stub_servers;
  std::vector<StoreName> names;
  for (std::size_t i = 0; i < urls.size(); ++i) {
    // Marks go by the place in the list, so that a replacement takes over those of the old server.
    names.push_back(
        {fmt::format("{} on {}{}", in_quotes(settings.stub.name), describe(urls[i]),
                     urls.size() > 1 ? "; IDs rise per ticket server, not per node" : ""),
         {{"stub", urls[i].database, settings.stub.name, std::to_string(i)}, hosts_of(urls)}});
  }
  return names;
}

bool has_usual_table(const Settings& settings) {
  return settings.segment_table == mysql::LeafAllocOptions().table;
}

std::filesystem::path sqlite_file(const Settings& settings) {
  return std::filesystem::absolute(std::get<SqliteUrl>(settings.db).file).lexically_normal();
}

// In the order of store_names().
Result<std::vector<TagStoreFactory>> open_factories(const Settings& settings,
                                                    mysql::PrimaryFinders& primaries) {
  const SegmentOptions& options = settings.segment;
  if (settings.source == SegmentSource::off) return {};
  if (settings.source == SegmentSource::redis)
    return std::vector{redis::tag_stores(settings.redis, options.default_step)};
  if (settings.source == SegmentSource::stub) {
    std::vector<std::shared_ptr<mysql::PrimaryFinder>> servers;
    for (const MysqlUrl& url : settings.stub_servers) {
      const auto primary = primaries.of(url);
      if (!primary) return primary.error();
      servers.push_back(*primary);
    }
    return mysql::stub_stores(servers, settings.stub, options.default_step);
  }
  if (const auto* url = std::get_if<MysqlUrl>(&settings.db)) {
    const auto primary = primaries.of(*url);
    if (!primary) return primary.error();
    return std::vector{
        mysql::leaf_alloc_stores(*primary, {settings.segment_table, options.workers / 2})};
  }
  if (Status created = create_state_dir(settings.state_dir); !created) return created.error();
  const Result<TagStoreFactory> open = sqlite::open_stores(sqlite_file(settings));
  if (!open) return open.error();
  return std::vector{*open};
}

}  // namespace

std::vector<StoreName> store_names(const Settings& settings) {
  if (settings.source == SegmentSource::off) return {};
  if (settings.source == SegmentSource::stub) return ticket_server_names(settings);
  if (const RedisUrl& url = settings.redis; settings.source == SegmentSource::redis) {
    return {{"counters on " + describe(url),
             {{"redis", std::to_string(url.database), url.prefix}, {to_string(url.host)}}}};
  }
  if (const auto* url = std::get_if<MysqlUrl>(&settings.db)) {
    StoreName name{"leaf_alloc on " + describe(*url),
                   {{"leaf_alloc", url->database}, hosts_of({*url})}};
    if (has_usual_table(settings)) return {name};
    name.description = fmt::format("{} on {}", in_quotes(settings.segment_table), describe(*url));
    name.scope.identity.push_back(settings.segment_table);
    return {name};
  }
  const std::filesystem::path file = sqlite_file(settings);
  return {
      {fmt::format("the SQLite file {}, which is for one node only; for more, use --db mysql://...",
                   in_quotes(file.string())),
       {{"sqlite", file.filename()}, {file.parent_path()}}}};
}

Result<std::vector<Store>> configured_stores(const Settings& settings,
                                             mysql::PrimaryFinders& primaries) {
  const Result<std::vector<TagStoreFactory>> factories = open_factories(settings, primaries);
  if (!factories) return factories.error();
  std::vector<Store> stores;
  for (const StoreName& name : store_names(settings))
    stores.push_back({name, factories->at(stores.size())});
  return stores;
}

Result<std::vector<Store>> configured_stores(const Settings& settings) {
  mysql::PrimaryFinders primaries(settings.state_dir, mysql::PrimaryFinders::Access::read);
  return configured_stores(settings, primaries);
}

Result<GuardedStores> guard_stores(const Settings& settings, const std::vector<Store>& stores,
                                   GuardEvents& events) {
  GuardedStores guarded{.open = [] { return std::make_shared<NoSource>(); }, .marks = {}};
  std::vector<RangeSourceFactory> sources;
  for (const Store& store : stores) {
    const auto marks = Marks::open(settings.state_dir, store.scope);
    if (!marks) return marks.error();
    guarded.marks[file_name(store.scope)] = *marks;
    sources.push_back(
        with_guard(store.open, std::make_shared<Protection>(settings.segment, *marks, events)));
  }
  if (!sources.empty()) guarded.open = with_failover(sources);
  return guarded;
}

Result<std::vector<TagRow>> list_when_settled(TagStore& store) {
  for (const Time deadline = Clock::now() + 5s; Clock::now() < deadline;) {
    Result<std::vector<TagRow>> rows = store.list();
    if (!rows || !store.view().is_settling) return rows;
    std::this_thread::sleep_for(100ms);
  }
  return Error{ErrorCode::store_unavailable,
               "the tables keep being created anew; wait until the dump has been loaded"};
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
  return fmt::format("UPDATE {} SET step = {} WHERE biz_tag = {};",
                     has_usual_table(settings) ? settings.segment_table
                                               : mysql::identifier(settings.segment_table),
                     step, name);
}

Error segments_off() {
  return {ErrorCode::disabled, "segment IDs are off; set segment.source, or leaf.segment.enable"};
}

}  // namespace leafd::app
