#include "app/commands.h"

#include <spdlog/spdlog.h>

#include <csignal>

#include "api/api.h"
#include "app/former_store.h"
#include "app/log.h"
#include "app/redis_schemes.h"
#include "app/stores.h"
#include "app/time_schemes.h"
#include "base/state_dir.h"
#include "http/server.h"
#include "store/mysql/schema.h"
#include "store/sqlite/sqlite_store.h"

namespace leafd::app {
namespace {

// Blocked in this thread and so in all that it starts, they stay pending until sigwait().
sigset_t block_stop_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

std::optional<api::RedisParts> parts_of(RedisSchemes* redis) {
  if (redis == nullptr) return std::nullopt;
  return api::RedisParts{redis->serials, redis->locks,
                         [redis] { return redis->pipeline->health(); }};
}

api::NodeMarks marks_of(const GuardedStores& guarded) {
  api::NodeMarks copies;
  for (const auto& [store, marks] : guarded.marks) copies[store] = marks->all();
  return copies;
}

// So that the next backup has the stamps, even if no node runs before it.
Status stamp_tags(const Settings& settings) {
  const Result<std::vector<Store>> stores = configured_stores(settings);
  if (!stores) return stores.error();
  for (const Store& configured : *stores) {
    const std::shared_ptr<TagStore> store = configured.open();
    const Result<std::vector<TagRow>> rows = list_when_settled(*store);
    if (!rows) return rows.error();
    Status stamped =
        in_batches<TagRow>(*rows, [&](auto batch) { return store->write_stamps(batch); });
    if (!stamped) return stamped;
  }
  return {};
}

}  // namespace

Status serve(const Settings& settings) {
  const sigset_t stop_signals = block_stop_signals();
  start_log(settings);

  const Result<StateDirLock> lock =
      StateDirLock::acquire(settings.state_dir, "give each node its own with --state-dir");
  if (!lock) return lock.error();
  // Before the service, which must end first: its threads hand replies to the server's.
  const auto listening = http::Server::listen(settings.listen);
  if (!listening) return listening.error();
  http::Server& server = **listening;

  if (Status same = check_former_store(settings); !same) return same;
  mysql::PrimaryFinders primaries(settings.state_dir, mysql::PrimaryFinders::Access::write);
  const Result<std::vector<Store>> stores = configured_stores(settings, primaries);
  if (!stores) return stores.error();
  for (const Store& store : *stores) spdlog::info("ranges come from {}", store.description);
  if (stores->empty()) spdlog::info("{}", segments_off().detail);
  GuardEvents guard_events;
  const Result<GuardedStores> guarded = guard_stores(settings, *stores, guard_events);
  if (!guarded) return guarded.error();
  SegmentService segments(settings.segment, guarded->open);
  if (Status started = segments.start(); !started) return started;

  if (settings.registry != Registry::off)
    spdlog::info("snowflake and uid worker ids come from {}", describe_registry(settings));
  const auto snowflake = open_scheme(settings, settings.snowflake, primaries);
  if (!snowflake) return snowflake.error();
  const auto uid = open_scheme(settings, settings.uid, primaries);
  if (!uid) return uid.error();
  uuid::Generator uuids;
  const auto redis = RedisSchemes::open(settings);
  if (!redis) return redis.error();

  // A node without segments is there for snowflake IDs, and is ready once it has a worker id.
  const bool is_for_snowflake = stores->empty() && settings.registry != Registry::off;
  if (is_for_snowflake) (*snowflake)->start();
  const auto readiness = [&] {
    if (is_for_snowflake) return (*snowflake)->status().health;
    return stores->empty() && *redis ? (*redis)->pipeline->health() : segments.readiness();
  };
  api::Api api({segments, **snowflake, **uid, uuids, parts_of(redis->get()), guard_events,
                [&] { return marks_of(*guarded); }, server, readiness,
                std::bind_front(how_to_set_step, settings), settings.max_tags_in_metrics},
               settings.tokens);
  if (settings.tokens.empty() && !server.is_on_loopback()) {
    spdlog::warn(
        "anyone who can reach this address can draw IDs and see all tags; set auth.tokens");
  }
  server.start(api, settings.threads, settings.http);
  spdlog::info("listening on http://{}", to_string(server.address()));

  int signal = 0;
  sigwait(&stop_signals, &signal);
  spdlog::info("stopping once the requests under way are answered");
  server.drain();
  return {};
}

Status init_db(const Settings& settings) {
  std::vector<MysqlUrl> servers = settings.stub_servers;  // Unless set, this is `db`.
  if (const auto* db = std::get_if<MysqlUrl>(&settings.db)) {
    const auto is_db = [&](const MysqlUrl& url) { return describe(url) == describe(*db); };
    if (std::ranges::none_of(servers, is_db)) servers.push_back(*db);
  }
  if (servers.empty() && settings.source == SegmentSource::redis) {
    fmt::print("Redis needs no tables; add a tag with `leafd tag add NAME`\n");
  } else if (servers.empty()) {
    const std::filesystem::path& file = std::get<SqliteUrl>(settings.db).file;
    if (Status created = create_state_dir(settings.state_dir); !created) return created;
    if (Status created = sqlite::create_schema(file); !created) return created;
    fmt::print("{} has its tables\n", file.string());
  }
  const mysql::CounterTable in_use = settings.source == SegmentSource::stub
                                         ? to_counter_table(settings.stub)
                                         : mysql::leaf_alloc_table(settings.segment_table);
  // Nodes work without the later steps, so a user who may only create tables is not refused.
  const auto warn_unless = [](const Status& done, const char* step) {
    if (!done) fmt::print(stderr, "Warning: could not {}: {}\n", step, done.error().detail);
  };
  for (const MysqlUrl& url : servers) {
    if (Status created = mysql::create_schema(url, in_use); !created) return created;
    warn_unless(mysql::add_option_columns(url), "check the columns of leaf_tag_option");
  }
  if (!servers.empty() && settings.source == SegmentSource::leaf_alloc)
    warn_unless(stamp_tags(settings), "stamp the tags, which is left to the nodes");
  for (const MysqlUrl& url : servers) fmt::print("{} has its tables\n", describe(url));
  return {};
}

}  // namespace leafd::app
