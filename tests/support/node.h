#pragma once

#include "support/http_client.h"
#include "support/process.h"

namespace leafd::test {

inline const std::string segment_route = "/api/segment/get/";
inline const std::string sample_route = segment_route + "leaf-segment-test";
inline const std::string snowflake_route = "/api/snowflake/get/any";
inline const std::string uid_route = "/api/uid/get/any";
inline const std::string serial_route = "/api/serial/get/any";

// A tag that means something in HTML, JSON, SQL, format strings, metrics and logs.
inline const std::string hostile_tag =
    "<img src=x id=planted>\"'; DROP TABLE t; -- {}\\\nforged 1 订单";

// Settings for a test whose requests must not time out, however busy the machine is. Retrying is
// not the same, because an attempt that timed out may have used up a number.
inline const Args long_waits{"segment.wait_ms=30000", "db_timeout_seconds=30"};

// The flags that set each KEY=VALUE.
Args set(const Args& assignments);

// The real daemon, with its own port and state directory.
class Node {
 public:
  // `launcher` stands before the program's name, as `env` or `prlimit` would.
  explicit Node(Args flags = {}, Args launcher = {});
  // Fails the test if the daemon crashed, or if its log holds a sanitizer's report or a password.
  ~Node();

  // Returns once it listens. It keeps its port and its state.
  void start();
  void kill();
  // Empties the state directory of a node that does not run, as a new container would find it.
  void lose_state() const;
  // Sends SIGTERM, and returns the exit code.
  int stop();
  // Sends SIGHUP, and returns what the node logs up to the outcome.
  std::string reload();

  Process& process() { return *process_; }
  std::uint16_t port() const { return port_; }
  const std::string& state_dir() const { return state_dir_.path(); }
  std::string log() const { return process_->output(); }
  void wait_for_log(const std::string& text) const;

  // Each on a new connection. `tag` may end in a query.
  Response get(const std::string& target) const { return HttpClient(port_).get(target); }
  Response post(const std::string& target) const { return HttpClient(port_).get(target, "POST"); }
  Response draw(const std::string& tag) const { return get(segment_route + tag); }
  std::int64_t next_id(const std::string& tag) const { return draw(tag).ids().at(0); }
  // The value of one series, such as leafd_replies_total{status="200"}.
  double metric(const std::string& series) const;
  void wait_for_status(const std::string& target, int status) const;
  // Asks until a refusal has this text, and throws if the request is served. A wait that ends
  // before the store has answered is refused with a vaguer cause.
  void wait_for_refusal(const std::string& target, const std::string& text) const;

 private:
  const Args flags_;
  const Args launcher_;
  const std::uint16_t port_ = free_port();
  TempDir state_dir_;
  std::optional<Process> process_;
  bool expected_to_run_ = false;
};

// Runs leafd to its end, on a free port and a new state directory unless `args` name others.
Finished run_leafd(const Args& args);

}  // namespace leafd::test
