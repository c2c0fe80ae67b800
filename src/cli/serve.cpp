#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>

#include "api/api.h"
#include "base/log.h"
#include "cli/commands.h"

namespace leafd::cli {
namespace {

constexpr Duration readiness_check_interval = 50ms;
// After this long, systemd is told that the node has started even if it is not ready. Otherwise a
// database that is down would hold up the boot.
constexpr Duration longest_start = 30s;

// Blocks the signals in this thread, and so in every thread that it starts later. They then stay
// pending until the daemon waits for them.
sigset_t block_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

// Sends a message of sd_notify(3), such as "READY=1". It does nothing unless systemd listens.
void notify_systemd(std::string_view message) {
  const char* path = std::getenv("NOTIFY_SOCKET");
  if (path == nullptr) return;
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::size_t length = std::string_view(path).copy(address.sun_path, sizeof address.sun_path);
  if (address.sun_path[0] == '@') address.sun_path[0] = '\0';  // The name is abstract.
  const int socket = ::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  ::sendto(socket, message.data(), message.size(), MSG_DONTWAIT,
           reinterpret_cast<const sockaddr*>(&address), offsetof(sockaddr_un, sun_path) + length);
  ::close(socket);
}

// A node that serves, from its first connection to its last. It runs on the main thread.
class Daemon {
 public:
  Daemon(Node& node, http::Server& server, const sigset_t& signals, const SettingsLoader& load)
      : node_(node), server_(server), signals_(signals), load_settings_(load) {}

  void run() {
    const Settings& settings = node_.settings();
    warn_about_access(settings);
    server_.start(api_, settings.threads,
                  {settings.max_connections, settings.transfer_timeout, settings.idle_timeout});
    logger().info("listening on {}://{}", server_.tls().get() ? "https" : "http",
                  to_string(server_.address()));

    std::optional<int> signal = report_start();
    if (!signal) signal = wait_for_stop(never);
    api_.announce_stop();
    server_.shed_connections();
    notify_systemd(
        fmt::format("STOPPING=1\nEXTEND_TIMEOUT_USEC={}", (settings.drain_time + 90s) / 1us));
    if (signal == SIGTERM && settings.drain_time > 0s) {
      logger().info("draining: /readyz gives 503, and IDs are served for {} s more",
                    settings.drain_time.count());
      wait_for_stop(Clock::now() + settings.drain_time);
    }
    logger().info("stopping once the requests under way are answered");
    server_.drain();
    node_.stop();  // Before the server ends, because the node's threads hand replies to the
                   // server's.
  }

 private:
  // Tells systemd when the node is ready. It returns the stop signal, if one comes first.
  std::optional<int> report_start() {
    for (const Time deadline = Clock::now() + longest_start;
         !node_.readiness() && Clock::now() < deadline;) {
      if (const auto signal = wait_for_stop(Clock::now() + readiness_check_interval)) return signal;
    }
    notify_systemd("READY=1");
    return {};
  }

  // Returns SIGTERM or SIGINT, or nothing at the deadline. It reloads at each SIGHUP meanwhile.
  std::optional<int> wait_for_stop(Time deadline) {
    for (Time now = Clock::now(); now < deadline; now = Clock::now()) {
      const Duration left = std::min<Duration>(deadline - now, 1h);
      const timespec timeout{left / 1s, left % 1s / 1ns};
      const int signal = sigtimedwait(&signals_, nullptr, &timeout);
      if (signal == SIGTERM || signal == SIGINT) return signal;
      if (signal != SIGHUP) continue;
      if (const Status reloaded = reload(); !reloaded)
        logger().error("cannot reload, so the old settings stay: {}", reloaded.error().detail);
    }
    return {};
  }

  // It changes nothing until every file has been read and found good.
  Status reload() {
    const Settings& running = node_.settings();
    const Settings fresh = TRY(load_settings_());
    TRY(check_token_schemes(fresh.tokens));
    if (fresh.tokens.empty() && api_.access().needs_token())
      return bad_setting("removing all of auth.tokens would open the node, so it needs a restart");
    const http::TlsPointer tls = TRY(load_tls(fresh));
    const Change change_formats = TRY(node_.prepare_reload(fresh));

    change_formats();
    if (tls && server_.tls().get()) server_.tls().replace(tls);
    api_.access().replace_tokens(fresh.tokens);
    // A password that is meant for another server or user must not go to the present one.
    const std::vector<std::string_view> pending = changes_that_need_restart(running, fresh);
    const auto stays = [&](std::string_view key) { return std::ranges::count(pending, key) == 0; };
    if (running.stores.password && stays("db_password_file") && stays("db") &&
        stays("stub.servers"))
      running.stores.password->replace(fresh.stores.password->get());
    if (stays("redis_password_file") && stays("redis"))
      running.redis.password.replace(fresh.redis.password.get());
    logger().set_level(fresh.log_level);

    warn_about_access(fresh);
    if (!pending.empty())
      logger().warn("these changes need a restart: {}", fmt::join(pending, ", "));
    logger().info("reloaded the tokens, formats, certificates, password files and log level");
    return {};
  }

  void warn_about_access(const Settings& settings) const {
    for (const Finding& finding : examine_access(settings, server_.tls().get())) {
      if (finding.level != Finding::Level::ok) logger().warn("{}", finding.text);
    }
    const bool needs_certificate = server_.tls().get() && !settings.tls_client_ca.empty();
    if (settings.tokens.empty() && !needs_certificate && !server_.is_on_loopback())
      logger().warn(
          "anyone who can reach this address can draw IDs and see all tags; set auth.tokens");
  }

  Node& node_;
  http::Server& server_;
  const sigset_t signals_;
  const SettingsLoader& load_settings_;
  api::Api api_{node_, server_};
};

}  // namespace

Status serve(Node& node, const SettingsLoader& load_settings) {
  const Settings& settings = node.settings();
  const sigset_t signals = block_signals();
  start_log(settings);
  logger().info("the store is {}", node.store_names());
  for (const std::string& warning : settings.warnings) logger().warn("{}", warning);
  const http::TlsPointer tls = TRY(load_tls(settings));
  TRY(node.claim_state_dir("give each node its own with --state-dir"));
  const auto server = TRY(http::Server::listen(settings.listen));
  server->tls().replace(tls);
  TRY(node.start(server->address().port));
  Daemon(node, *server, signals, load_settings).run();
  return {};
}

}  // namespace leafd::cli
