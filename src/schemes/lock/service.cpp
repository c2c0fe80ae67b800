#include "schemes/lock/service.h"

#include <fmt/format.h>

#include "base/text.h"
#include "base/url.h"

namespace leafd::lock {
namespace {

// The pause between the answer to one poll and the start of the next.
constexpr Duration poll_interval = 10ms;
// The most locks that one poll tries to acquire, and the most whose holders it reads. If requests
// wait for more locks than that, each lock is polled less often.
constexpr std::size_t attempts_per_poll = 10;
constexpr std::size_t reads_per_poll = 200;

constexpr std::int64_t max_ttl_ms = 86'400'000;
constexpr std::int64_t max_wait_ms = 600'000;

Status read_text(std::string_view query, std::string_view key, std::string& text) {
  if (percent_decode(parameter(query, key).value_or(""), text) && check_name(text)) return {};
  return bad_request("the query needs {}: 1 to 255 characters, percent-encoded", key);
}

// A missing parameter counts as 0.
Status read_number(std::string_view query, std::string_view key, std::int64_t least,
                   std::int64_t most, std::int64_t& number) {
  number = parse_integer(parameter(query, key).value_or("0")).value_or(-1);
  if (number >= least && number <= most) return {};
  return bad_request("{} must be a whole number from {} to {}", key, least, most);
}

}  // namespace

Result<Command> Service::parse_command(std::string_view verb, const std::string& name,
                                       std::string_view query) {
  Request request;
  request.action = verb;
  request.name = name;
  if (verb == "acquire") {
    TRY(read_text(query, "owner", request.owner));
    TRY(read_number(query, "wait_ms", 0, max_wait_ms, request.wait_ms));
  } else {
    TRY(read_text(query, "token", request.token));
  }
  if (verb != "release") TRY(read_number(query, "ttl_ms", 1, max_ttl_ms, request.ttl_ms));

  return Command([this, request](const Completion<Receipt>& done) {
    return submit(request, [this, request, done](const Result<Hold>& hold) {
      if (hold && request.action == "acquire") ++grants_;
      done(hold ? Result(to_receipt(request, *hold)) : hold.error());
    });
  });
}

Receipt Service::to_receipt(const Request& request, const Hold& hold) {
  Receipt receipt{fmt::format(R"({{"token":"{}","fence":"{}"}})", hold.token, hold.fence)};
  if (request.wait_ms == 0) return receipt;

  Request abandon = request;
  abandon.action = "abandon";
  abandon.token = hold.token;
  receipt.undo = [this, abandon] {
    submit(abandon, [](const Result<Hold>& /*outcome*/) {});
    // A client that has only stopped sending would still read the reply, so it must not be a grant.
    return Error{ErrorCode::lock_held, "the caller hung up while it waited"};
  };
  return receipt;
}

std::function<void()> Service::submit(const Request& request, Completion<Hold> done) {
  const auto caller = std::make_shared<Caller>(Caller{request});
  const Queue::Waiter waiter{caller, Clock::now() + request.wait_ms * 1ms, std::move(done)};
  // Ask the store even if other requests are queued, because this owner may already hold the lock.
  const auto ask = [this, waiter] {
    store_.attempt(waiter.request->request,
                   std::bind_front(&Service::on_first_answer, this, waiter));
  };
  if (!store_.worker.try_post(ask, most_waiting_)) waiter.done(too_many_waiting());
  return [this, caller] {
    store_.worker.post_at(Clock::now(), [this, caller] {
      caller->has_given_up = true;
      next_deadline_ = long_ago;
    });
  };
}

void Service::on_first_answer(const Queue::Waiter& waiter, const Result<Hold>& answer) {
  const auto& [request, has_given_up] = *waiter.request;
  if (answer.failed_with(ErrorCode::lock_held) && Clock::now() < waiter.deadline && !has_given_up) {
    queues_[request.name].queue.push(waiter);
    next_deadline_ = std::min(next_deadline_, waiter.deadline);
    all_names_.add(request.name);
    return schedule_poll();
  }
  waiter.done(answer);
  if (answer && request.action == "release") ask_for_first(request.name);
}

void Service::schedule_poll() {
  if (queues_.empty() || std::exchange(is_polling_, true)) return;
  store_.worker.post_at(Clock::now() + poll_interval, [this] { poll(); });
}

void Service::poll() {
  if (const Time now = Clock::now(); next_deadline_ <= now) {
    end_waits([&](const Queue::Waiter& waiter) -> Queue::Outcome {
      if (waiter.deadline > now && !waiter.request->has_given_up) return std::nullopt;
      return held_by_another(waiter.request->request.name);
    });
    // That pass visits every queue, so the more queues there are, the less often it may run.
    next_deadline_ = std::max(next_deadline_, now + std::ssize(queues_) * 5us);
  }

  // An attempt reserves the next turn, but reading the holder does not. If there are more queues
  // than attempts, the attempts go to the queues that have seen their lock pass to someone else,
  // which could otherwise starve behind another node's waiters.
  Rotation& claimants = queues_.size() <= attempts_per_poll ? all_names_ : passed_over_;
  for (const std::string& name : claimants.next(attempts_per_poll)) ask_for_first(name);

  const std::vector<std::string> names = all_names_.next(reads_per_poll);
  store_.look(names, [this, names](const Result<Holders>& holders) {
    on_holders(names, holders);
    is_polling_ = false;
    schedule_poll();
  });
}

// Answers the waiters of all queues that `outcome_for` has an outcome for, except those whose
// attempt is in flight, and finds the next deadline among the rest.
void Service::end_waits(const std::function<Queue::Outcome(const Queue::Waiter&)>& outcome_for) {
  next_deadline_ = never;
  for (auto next = queues_.begin(); next != queues_.end();) {
    const std::string& name = next->first;
    LockQueue& waiting = (next++)->second;
    bool must_stay = waiting.is_asking;
    const auto decide = [&](const Queue::Waiter& waiter) {
      Queue::Outcome outcome = std::exchange(must_stay, false) ? std::nullopt : outcome_for(waiter);
      const Time due = waiter.request->has_given_up ? long_ago : waiter.deadline;
      if (!outcome) next_deadline_ = std::min(next_deadline_, due);
      return outcome;
    };
    waiting.queue.answer(decide, /*may_overtake=*/true);
    close_if_empty(name);
  }
}

void Service::on_holders(const std::vector<std::string>& names, const Result<Holders>& holders) {
  // An outage ends every wait.
  if (!holders) return end_waits([&](const Queue::Waiter& /*waiter*/) { return holders.error(); });
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto waiting = queues_.find(names[i]);
    if (waiting == queues_.end()) continue;
    const std::string& holder = holders->at(i);
    if (holder.empty()) {
      ask_for_first(names[i]);
      continue;
    }
    const std::string before = std::exchange(waiting->second.holder, holder);
    if (!before.empty() && before != holder) passed_over_.add(names[i]);
  }
}

void Service::ask_for_first(const std::string& name) {
  const auto found = queues_.find(name);
  if (found == queues_.end() || std::exchange(found->second.is_asking, true)) return;
  LockQueue& waiting = found->second;
  const Request& first = waiting.queue.waiters().front().request->request;
  store_.attempt(first, [this, &waiting, name](const Result<Hold>& answer) {
    waiting.is_asking = false;
    if (answer.failed_with(ErrorCode::lock_held)) return;
    waiting.holder.clear();
    passed_over_.remove(name);
    // A grant is for the first waiter alone, and an outage is for all.
    bool is_first = true;
    waiting.queue.answer([&](const Queue::Waiter& /*waiter*/) {
      return std::exchange(is_first, false) || !answer ? Queue::Outcome(answer) : std::nullopt;
    });
    close_if_empty(name);
  });
}

void Service::close_if_empty(const std::string& name) {
  const auto waiting = queues_.find(name);
  if (!waiting->second.queue.empty()) return;
  all_names_.remove(name);
  passed_over_.remove(name);
  queues_.erase(waiting);
}

Error held_by_another(std::string_view name) {
  return {ErrorCode::lock_held, "another owner holds lock {}; retry, or raise wait_ms",
          in_quotes(name)};
}

}  // namespace leafd::lock
