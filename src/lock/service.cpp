#include "lock/service.h"

#include <fmt/core.h>

#include "base/text.h"

namespace leafd::lock {
namespace {

// How soon an expiry, or a release through another node, is noticed.
constexpr Duration poll_interval = 10ms;

}  // namespace

std::function<void()> Service::submit(const Request& request, Completion<Hold> done) {
  const auto caller = std::make_shared<Caller>();
  caller->request = request;
  caller->done = std::move(done);
  caller->deadline = Clock::now() + request.wait_ms * 1ms;
  // Even if there is a line: this owner may hold the lock already.
  const auto ask = [this, caller] {
    store_(caller->request, std::bind_front(&Service::on_first_answer, this, caller));
  };
  if (!worker_.post(ask)) caller->done(too_many_waiting());
  return [caller] { caller->deadline = long_ago; };
}

void Service::on_first_answer(const std::shared_ptr<Caller>& caller, const Result<Hold>& answer) {
  const std::string& name = caller->request.name;
  if (answer.failed_with(ErrorCode::lock_held) && Clock::now() < caller->deadline.load()) {
    const auto [line, is_new] = lines_.try_emplace(name);
    line->second.waiters.push_back(caller);
    if (is_new) worker_.post_at(Clock::now() + poll_interval, [this, name] { tend(name); });
    return;
  }
  finish(*caller, answer);
  const auto line = lines_.find(name);
  if (answer && caller->request.action == Action::release && line != lines_.end())
    ask_for_first(line->second);
}

// Each line has one of these pending, for as long as it exists.
void Service::tend(const std::string& name) {
  Line& line = lines_.at(name);
  const Time now = Clock::now();
  for (auto waiter = std::next(line.waiters.begin(), line.is_asking ? 1 : 0);
       waiter != line.waiters.end();) {
    const bool is_over = (*waiter)->deadline.load() <= now;
    if (is_over) finish(**waiter, held_by_another(name));
    waiter = is_over ? line.waiters.erase(waiter) : std::next(waiter);
  }
  if (line.waiters.empty()) {
    lines_.erase(name);
    return;
  }
  ask_for_first(line);
  worker_.post_at(now + poll_interval, [this, name] { tend(name); });
}

void Service::ask_for_first(Line& line) {
  if (line.waiters.empty() || std::exchange(line.is_asking, true)) return;
  store_(line.waiters.front()->request, [this, &line](const Result<Hold>& answer) {
    line.is_asking = false;
    if (answer.failed_with(ErrorCode::lock_held)) return;
    // A grant is for the first waiter, and an outage for all.
    do {
      finish(*line.waiters.front(), answer);
      line.waiters.pop_front();
    } while (!answer && !line.waiters.empty());
  });
}

void Service::finish(const Caller& caller, const Result<Hold>& outcome) {
  if (outcome && caller.request.action == Action::acquire) ++grants_;
  caller.done(outcome);
}

Error held_by_another(std::string_view name) {
  return {ErrorCode::lock_held,
          fmt::format("another owner holds lock {}; retry, or raise wait_ms", in_quotes(name))};
}

}  // namespace leafd::lock
