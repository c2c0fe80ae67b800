#pragma once

#include "stores/redis/url.h"
#include "support/checks.h"
#include "support/loopback.h"
#include "support/node.h"

namespace leafd::test {

// A real server with its own files and port. It keeps nothing unless `options` say so.
class RedisServer {
 public:
  static inline const Args synced{"--appendonly", "yes", "--appendfsync", "always"};

  explicit RedisServer(Args options = {}, Args launcher = {})
      : options_(std::move(options)), launcher_(std::move(launcher)) {
    start();
  }

  void start(const Args& more_options = {}) {
    // The two are one program, and the package of the second starts no system service.
    process_.emplace(launcher_ +
                     Args{"bash", "-c",
                          R"(exec -a redis-server "${TEST_REDIS_SERVER:-redis-check-rdb}" "$@")",
                          "-", "--bind", "127.0.0.1", "--port", std::to_string(port_), "--dir",
                          dir_.path(), "--save", ""} +
                     options_ + more_options);
    wait_until("Redis is ready", [&] {
      if (process_->has_ended()) throw std::runtime_error("Redis ended: " + process_->output());
      return process_->output().find("Ready to accept") != std::string::npos;
    });
  }
  void crash_and_restart() {
    process_->kill();
    start();
  }
  const std::string& dir() const { return dir_.path(); }
  Process& process() { return *process_; }

  std::uint16_t port() const { return port_; }
  RedisUrl url() const { return {"", "", {"127.0.0.1", port_}}; }
  // A node's flags for this server, and for further settings. A busy machine can stall Redis for
  // longer than the usual timeout.
  Args flags(const Args& settings = {}) const {
    return set(Args{"redis=redis://127.0.0.1:" + std::to_string(port_), "redis_timeout_ms=5000"} +
               settings);
  }

  // Runs a line as an operator would type it, and returns the answer.
  std::string cli(const std::string& line) const {
    return must_run({"sh", "-c", R"(printf '%s\n' "$1" | redis-cli -p "$0" | tr -d '\n')",
                     std::to_string(port_), line});
  }

 private:
  const Args options_;
  const Args launcher_;
  const std::uint16_t port_ = free_port();
  TempDir dir_;
  std::optional<Process> process_;
};

}  // namespace leafd::test
