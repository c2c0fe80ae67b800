#include "lock/service.h"

#include <fmt/core.h>

#include "base/text.h"

namespace leafd::lock {
namespace {

// The pause between the answer to one poll and the start of the next.
constexpr Duration poll_interval = 10ms;
// The budget of one poll. With more names, each is visited less often.
constexpr std::size_t attempts_per_poll = 10;
constexpr std::size_t names_per_look = 200;

}  // namespace

std::function<void()> Service::submit(const Request& request, Completion<Hold> done) {
  const auto caller = std::make_shared<Caller>();
  caller->request = request;
  caller->done = std::move(done);
  caller->deadline = Clock::now() + request.wait_ms * 1ms;
  // Even if there is a line: this owner may hold the lock already.
  const auto ask = [this, caller] {
    store_.attempt(caller->request, std::bind_front(&Service::on_first_answer, this, caller));
  };
  if (!worker_.post(ask)) caller->done(too_many_waiting());
  return [this, caller] { worker_.post_at(Clock::now(), [this, caller] { cut_short(*caller); }); };
}

void Service::on_first_answer(const std::shared_ptr<Caller>& caller, const Result<Hold>& answer) {
  if (answer.failed_with(ErrorCode::lock_held) && Clock::now() < caller->deadline)
    return join_line(caller);
  finish(*caller, answer);
  if (answer && caller->request.action == Action::release) ask_for_first(caller->request.name);
}

void Service::join_line(const std::shared_ptr<Caller>& caller) {
  auto& waiters = lines_[caller->request.name].waiters;
  caller->place = waiters.insert(waiters.end(), caller);
  deadlines_.emplace(caller->deadline, caller.get());
  all_names_.add(caller->request.name);
  schedule_poll();
}

// The caller may be in a line, may still await its first answer, or may have finished.
void Service::cut_short(Caller& caller) {
  const bool is_in_line = deadlines_.erase({caller.deadline, &caller}) > 0;
  caller.deadline = long_ago;
  if (is_in_line) deadlines_.emplace(caller.deadline, &caller);
}

void Service::schedule_poll() {
  if (lines_.empty() || std::exchange(is_polling_, true)) return;
  worker_.post_at(Clock::now() + poll_interval, [this] { poll(); });
}

void Service::poll() {
  end_overdue_waits();
  // Only an attempt claims the next turn. If the budget does not cover every line, it goes to those
  // that would otherwise starve behind another node's waiters.
  Rotation& claimants = lines_.size() <= attempts_per_poll ? all_names_ : passed_over_;
  for (const std::string& name : claimants.next(attempts_per_poll)) ask_for_first(name);

  const std::vector<std::string> names = all_names_.next(names_per_look);
  store_.look(names, [this, names](const Result<Holders>& holders) {
    on_look(names, holders);
    is_polling_ = false;
    schedule_poll();
  });
}

void Service::end_overdue_waits() {
  const Time now = Clock::now();
  for (auto next = deadlines_.begin(); next != deadlines_.end() && next->first <= now;) {
    Caller& caller = *(next++)->second;
    const Line& line = lines_.at(caller.request.name);
    if (!line.is_asking || caller.place != line.waiters.begin())
      leave_line(caller, held_by_another(caller.request.name));
  }
}

void Service::on_look(const std::vector<std::string>& names, const Result<Holders>& holders) {
  if (!holders) {
    // An outage ends every wait. A line that is asking gets an answer of its own.
    for (auto next = deadlines_.begin(); next != deadlines_.end();) {
      Caller& caller = *(next++)->second;
      if (!lines_.at(caller.request.name).is_asking) leave_line(caller, holders.error());
    }
    return;
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto line = lines_.find(names[i]);
    if (line == lines_.end()) continue;
    const std::string& holder = holders->at(i);
    if (holder.empty()) {
      ask_for_first(names[i]);
      continue;
    }
    const std::string before = std::exchange(line->second.holder, holder);
    if (!before.empty() && before != holder) passed_over_.add(names[i]);
  }
}

void Service::ask_for_first(const std::string& name) {
  const auto found = lines_.find(name);
  if (found == lines_.end() || std::exchange(found->second.is_asking, true)) return;
  Line& line = found->second;
  store_.attempt(line.waiters.front()->request, [this, &line, name](const Result<Hold>& answer) {
    line.is_asking = false;
    if (answer.failed_with(ErrorCode::lock_held)) return;
    line.holder.clear();
    passed_over_.remove(name);
    // A grant is for the first waiter, and an outage for all.
    for (std::size_t left = answer ? 1 : line.waiters.size(); left > 0; --left)
      leave_line(*line.waiters.front(), answer);
  });
}

// This may end the life of the caller, and of its line.
void Service::leave_line(Caller& caller, const Result<Hold>& outcome) {
  finish(caller, outcome);
  deadlines_.erase({caller.deadline, &caller});
  const auto line = lines_.find(caller.request.name);
  line->second.waiters.erase(caller.place);
  if (!line->second.waiters.empty()) return;
  all_names_.remove(line->first);
  passed_over_.remove(line->first);
  lines_.erase(line);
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
