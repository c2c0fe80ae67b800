#include "schemes/snowflake/service.h"

#include "base/log.h"
#include "base/random.h"

namespace leafd::snowflake {
namespace {

constexpr Duration renewal_interval = 1s;
constexpr Duration shortest_renewal_interval = 10ms;

}  // namespace

Service::Service(const Options& options, std::unique_ptr<WorkerRegistry> registry,
                 const SavedCeiling& saved, guard::Guard* guard, Worker& timer)
    : options_(options),
      registry_(std::move(registry)),
      keeper_(options, *registry_, Moment::now, static_cast<std::int64_t>(secure_random() >> 2) + 1,
              saved, guard),
      generator_(options, saved.ms, static_cast<std::uint32_t>(secure_random())),
      renewals_(fmt::format("cannot lease a {} worker id", options.scheme),
                fmt::format("the {} worker id is leased again", options.scheme)),
      serving_(timer, [this] { return serve_waiters(); }) {}

Service::~Service() {
  serving_.stop();
  renewing_.stop();
  std::ignore = keeper_.lower_saved_ceiling(generator_.latest_ms());
  // Do not try to release the worker id if the registry is down, which would only delay the stop.
  if (const Status renewed = renewals_.status(); renewed || !is_outage(renewed.error()))
    std::ignore = keeper_.release(generator_.latest_ms());
}

void Service::warm_up() {
  if (!is_started_.exchange(true)) renewing_.run_by(Clock::now());
}

std::optional<Ids> Service::try_draw(std::string_view /*key*/, std::int64_t count) {
  const std::lock_guard lock(mutex_);
  // Requests are served in order of arrival. But while the registry is down, one that the lease
  // cannot cover must not hold up those that it can.
  return queue_.empty() || !renewals_.status() ? take(count, Moment::now()) : std::nullopt;
}

void Service::draw(const Draw& request, const Completion<Ids>& done) {
  const std::int64_t count = request.count;
  warm_up();
  const std::lock_guard lock(mutex_);
  const Moment now = Moment::now();
  if (const Status possible = could_take(count, now); !possible) return done(possible.error());
  if (std::ssize(queue_.waiters()) >= options_.wait.most_waiting) return done(too_many_waiting());
  if (queue_.empty()) serving_.run_by(now.steady);
  queue_.push({count, now.steady + options_.wait.longest, done});
}

SchemeStatus Service::status() const {
  const std::lock_guard lock(mutex_);
  const Moment now = Moment::now();
  const std::optional<Lease>& lease = generator_.lease();
  Status health = could_take(1, now);
  if (health && !generator_.lease_covers(1, now)) health = unavailable_error(1, now);
  SchemeStatus::Lease shown{.worker = std::nullopt, .clock_offset_ms = clock_offset_ms_};
  if (lease && lease->ends > now.steady)
    shown = {lease->worker, lease->ends - now.steady, clock_offset_ms_};
  // A database that lacks the registry's tables is no fault, so it must not raise an alert.
  return {is_started_ && !health.failed_with(ErrorCode::disabled), issued_, health, shown};
}

std::optional<Ids> Service::take(std::int64_t count, Moment now) {
  std::optional<Ids> ids = generator_.take(count, now);
  if (ids) issued_ += count;
  return ids;
}

Status Service::could_take(std::int64_t count, Moment now) const {
  Status renewed = renewals_.status();
  if (!renewed && !is_outage(renewed.error()) && !generator_.lease_covers(count, now))
    return renewed;
  return generator_.could_take(count, now);
}

Error Service::unavailable_error(std::int64_t count, Moment now) const {
  if (generator_.lease_covers(count, now)) {
    return {ErrorCode::overloaded,
            "IDs have run as far ahead of the clock as {}.max_borrow_ms allows; retry, "
            "or use more nodes",
            options_.scheme};
  }
  const Status renewed = renewals_.status();
  return {ErrorCode::lease_lost,
          "this node has no lease on a worker id: " +
              (renewed ? "the registry has not answered yet" : renewed.error().detail)};
}

Time Service::serve_waiters() {
  const std::lock_guard lock(mutex_);
  const Moment now = Moment::now();
  queue_.answer([&](const Queue::Waiter& waiter) -> Queue::Outcome {
    const std::int64_t count = waiter.request;
    if (std::optional<Ids> ids = take(count, now)) return std::move(*ids);
    TRY(could_take(count, now));
    if (waiter.deadline <= now.steady) return unavailable_error(count, now);
    if (!generator_.lease_covers(count, now)) renewing_.run_by(earliest_renewal_);
    return std::nullopt;
  });
  // Waits are few and brief, and mostly for the clock's next tick, so polling costs little.
  return queue_.empty() ? never : now.steady + 1ms;
}

Time Service::renew_lease() {
  std::unique_lock lock(mutex_);
  const Moment began = Moment::now();
  std::int64_t demand = 0;
  for (const Queue::Waiter& waiter : queue_.waiters()) demand += waiter.request;
  const std::int64_t reach_ms = generator_.reach_ms(demand, began);
  earliest_renewal_ = never;
  lock.unlock();

  const Status renewed = keeper_.renew(reach_ms);
  const std::optional<Lease> lease = keeper_.lease();
  if (renewed) backoff_.reset();

  lock.lock();
  const std::optional<Lease>& before = generator_.lease();
  if (renewed && lease && (!renewals_.status() || !before || before->worker != lease->worker))
    logger().info("{} IDs bear worker id {}", options_.scheme, lease->worker);
  generator_.set_lease(lease);
  renewals_.update(renewed);
  clock_offset_ms_ = keeper_.clock_offset_ms();
  earliest_renewal_ = Clock::now() + (renewed ? shortest_renewal_interval : backoff_.next_delay());
  return std::max(earliest_renewal_, began.steady + renewal_interval);
}

}  // namespace leafd::snowflake
