#include "support/node.h"

#include <csignal>

#include "support/catch.h"
#include "support/sql_server.h"

namespace leafd::test {

Args set(const Args& assignments) {
  Args flags;
  for (const std::string& assignment : assignments) flags.push_back("--set=" + assignment);
  return flags;
}

Node::Node(Args flags, Args launcher) : flags_(std::move(flags)), launcher_(std::move(launcher)) {
  start();
}

Node::~Node() {
  if (std::uncaught_exceptions() > 0) {
    WARN("the log of the node on port " << port_ << ":\n" << log());
    return;
  }
  if (expected_to_run_) {
    const int exit_code = stop();
    INFO(log());
    CHECK(exit_code == 0);
  }
  kill();
}

void Node::start() {
  process_.emplace(launcher_ +
                   Args{leafd_path, "--listen", "127.0.0.1:" + std::to_string(port_), "--state-dir",
                        state_dir()} +
                   flags_);
  expected_to_run_ = true;
  wait_until("leafd listens", [&] {
    if (process_->has_ended()) throw std::runtime_error("leafd ended: " + log());
    return log().find("listening on") != std::string::npos;
  });
}

void Node::kill() {
  CHECK(process_->has_ended() != std::exchange(expected_to_run_, false));
  process_->kill();
  CHECK_THAT(log(), !has("Sanitizer") && !has(sql_password));
}

void Node::lose_state() const {
  std::filesystem::remove_all(state_dir());
}

int Node::stop() {
  expected_to_run_ = false;
  process_->signal(SIGTERM);
  return process_->wait();
}

std::string Node::reload() {
  const std::size_t before = log().size();
  process_->signal(SIGHUP);
  wait_until("leafd reloads", [&] {
    const std::string lines = log().substr(before);
    return lines.find("reloaded") != lines.npos || lines.find("cannot reload") != lines.npos;
  });
  return log().substr(before);
}

void Node::wait_for_log(const std::string& text) const {
  wait_until("the log says " + text, [&] { return log().find(text) != std::string::npos; });
}

double Node::metric(const std::string& series) const {
  const std::string text = get("/metrics").body;
  const std::size_t at = text.find('\n' + series + ' ');
  if (at == text.npos) throw std::runtime_error("there is no " + series + " in " + text);
  return std::stod(text.substr(at + series.size() + 2));
}

void Node::wait_for_status(const std::string& target, int status) const {
  wait_until(target + " gives " + std::to_string(status),
             [&] { return get(target).status == status; });
}

void Node::wait_for_refusal(const std::string& target, const std::string& text) const {
  wait_until(target + " is refused with: " + text, [&] {
    const Response reply = get(target);
    if (reply.status != 503) throw std::runtime_error("this is no 503: " + reply.body);
    return reply.body.find(text) != std::string::npos;
  });
}

Finished run_leafd(const Args& args) {
  const TempDir state;
  return run(Args{leafd_path, "--listen", "127.0.0.1:0", "--state-dir", state.path()} + args);
}

}  // namespace leafd::test
