#include <csignal>

#include "api/api.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/log.h"

namespace leafd::cli {
namespace {

// Blocks the stop signals in this thread, and so in every thread that it starts later. They then
// stay pending until sigwait() receives them.
sigset_t block_stop_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

}  // namespace

Status serve(Node& node) {
  const Settings& settings = node.settings();
  const sigset_t stop_signals = block_stop_signals();
  start_log(settings);
  TRY(node.claim_state_dir("give each node its own with --state-dir"));
  const auto listening = TRY(http::Server::listen(settings.listen));
  http::Server& server = *listening;
  TRY(node.start());

  api::Api api(node, server);
  if (settings.tokens.empty() && !server.is_on_loopback())
    logger().warn(
        "anyone who can reach this address can draw IDs and see all tags; set auth.tokens");
  server.start(api, settings.threads,
               {settings.max_connections, settings.transfer_timeout, settings.idle_timeout});
  logger().info("listening on http://{}", to_string(server.address()));

  int signal = 0;
  sigwait(&stop_signals, &signal);
  logger().info("stopping once the requests under way are answered");
  server.drain();
  node.stop();  // Before the server ends, because the node's threads hand replies to the server's.
  return {};
}

}  // namespace leafd::cli
