#include "app/commands.h"

#include <spdlog/async.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>

#include "api/api.h"
#include "base/state_dir.h"
#include "base/text.h"
#include "http/server.h"
#include "segment/failover.h"
#include "store/mysql/leaf_alloc_store.h"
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

// A stuck terminal or pipe loses old lines, and never holds up a request.
void start_log(spdlog::level::level_enum level) {
  spdlog::set_default_logger(spdlog::create_async_nb<spdlog::sinks::stderr_color_sink_mt>("leafd"));
  spdlog::set_pattern("%Y-%m-%dT%T.%e%z %^%l%$ %v");
  spdlog::set_level(level);
}

Result<RangeStoreFactory> open_stores(const Settings& settings) {
  if (settings.source == SegmentSource::stub) {
    for (const MysqlUrl& url : settings.stub_servers) {
      spdlog::info("ranges come from {} on {}", in_quotes(settings.stub.name), describe(url));
    }
    if (settings.stub_servers.size() > 1) spdlog::info("IDs rise per ticket server, not per node");
    return with_failover(
        mysql::stub_stores(settings.stub_servers, settings.stub, settings.segment.default_step));
  }
  if (const auto* url = std::get_if<MysqlUrl>(&settings.db)) {
    spdlog::info("ranges come from leaf_alloc on {}", describe(*url));
    return mysql::leaf_alloc_stores(*url);
  }
  const std::filesystem::path& file = std::get<SqliteUrl>(settings.db).file;
  spdlog::info(
      "ranges come from the SQLite file {}, which is for one node only; for more, use "
      "--db mysql://...",
      in_quotes(file.string()));
  return sqlite::open_stores(file);
}

}  // namespace

Status serve(const Settings& settings) {
  const sigset_t stop_signals = block_stop_signals();
  start_log(settings.log_level);

  const Result<StateDirLock> lock = StateDirLock::acquire(settings.state_dir);
  if (!lock) return lock.error();
  // Before the service, which must end first: its threads hand replies to the server's.
  const auto listening = http::Server::listen(settings.listen);
  if (!listening) return listening.error();
  http::Server& server = **listening;

  const Result<RangeStoreFactory> stores = open_stores(settings);
  if (!stores) return stores.error();
  SegmentService segments(settings.segment, *stores);
  if (Status started = segments.start(); !started) return started;

  api::Api api(segments);
  server.start(api, settings.threads, settings.http);
  spdlog::info("listening on http://{}", to_string(server.address()));

  int signal = 0;
  sigwait(&stop_signals, &signal);
  spdlog::info("stopping once the requests under way are answered");
  server.drain();
  return {};
}

Status init_db(const Settings& settings) {
  const std::vector<MysqlUrl>& servers = settings.stub_servers;  // Unless set, this is `db`.
  if (servers.empty()) {
    if (Status created = create_state_dir(settings.state_dir); !created) return created;
    const std::filesystem::path& file = std::get<SqliteUrl>(settings.db).file;
    if (const auto opened = sqlite::open_stores(file); !opened) return opened.error();
    fmt::print("{} has its tables\n", file.string());
  }
  for (const MysqlUrl& url : servers) {
    if (Status created = mysql::create_schema(url); !created) return created;
    fmt::print("{} has its tables\n", describe(url));
  }
  return {};
}

}  // namespace leafd::app
