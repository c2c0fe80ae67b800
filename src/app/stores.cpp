#include "app/stores.h"

#include <fmt/core.h>

#include "base/state_dir.h"
#include "base/text.h"
#include "segment/failover.h"
#include "store/mysql/leaf_alloc_store.h"
#include "store/sqlite/sqlite_store.h"

namespace leafd::app {
namespace {

std::vector<std::string> hosts_of(const std::vector<MysqlUrl>& urls) {
  std::vector<std::string> hosts;
  for (const MysqlUrl& url : urls) {
    for (const HostPort& host : url.hosts) hosts.push_back(to_string(host));
  }
  return hosts;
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
  if (settings.source == SegmentSource::stub) return ticket_servers(settings);
  if (const auto* url = std::get_if<MysqlUrl>(&settings.db)) {
    return std::vector{Store{"leaf_alloc on " + describe(*url),
                             {{"leaf_alloc", url->database}, hosts_of({*url})},
                             mysql::leaf_alloc_stores(*url)}};
  }
  if (Status created = create_state_dir(settings.state_dir); !created) return created.error();
  const auto file =
      std::filesystem::absolute(std::get<SqliteUrl>(settings.db).file).lexically_normal();
  const Result<RangeStoreFactory> open = sqlite::open_stores(file);
  if (!open) return open.error();
  return std::vector{Store{
      fmt::format("the SQLite file {}, which is for one node only; for more, use --db mysql://...",
                  in_quotes(file.string())),
      {{"sqlite", file.filename()}, {file.parent_path()}},
      *open}};
}

Result<RangeSourceFactory> guarded_source(const Settings& settings,
                                          const std::vector<Store>& stores, GuardEvents& events) {
  std::vector<RangeSourceFactory> guarded;
  for (const Store& store : stores) {
    const auto marks = Marks::open(settings.state_dir, store.scope);
    if (!marks) return marks.error();
    guarded.push_back(with_guard(store.open, *marks, settings.segment.safety_gap, events));
  }
  return with_failover(guarded);
}

}  // namespace leafd::app
