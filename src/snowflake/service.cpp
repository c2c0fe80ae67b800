#include "snowflake/service.h"

#include <spdlog/spdlog.h>

#include "base/random.h"

namespace leafd::snowflake {
namespace {

constexpr Duration renewal_interval = 1s;
// Waiting requests may bring a renewal forward, but no closer than this to the last.
constexpr Duration pause_after_success = 10ms;
constexpr Duration pause_after_failure = 100ms;

}  // namespace

Result<std::unique_ptr<Service>> Service::open(const Options& options,
                                               std::unique_ptr<WorkerRegistry> registry,
                                               const std::filesystem::path& state_dir) {
  const CeilingFile file(state_dir, options);
  const Result<std::int64_t> floor_ms = file.read();
  if (!floor_ms) return floor_ms.error();
  return std::make_unique<Service>(options, std::move(registry), file, *floor_ms);
}

Service::Service(const Options& options, std::unique_ptr<WorkerRegistry> registry, CeilingFile file,
                 std::int64_t floor_ms)
    : options_(options),
      registry_(std::move(registry)),
      keeper_(options, *registry_, Moment::now,
              static_cast<std::int64_t>(secure_random() >> 2) + 1),
      file_(std::move(file)),
      saved_ceiling_ms_(floor_ms),
      generator_(options, floor_ms, static_cast<std::uint32_t>(secure_random())) {}

Service::~Service() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  lease_needed_.notify_all();
  waiter_came_.notify_all();
  for (std::thread& thread : threads_) thread.join();

  // If either fails, the higher ceiling stands, as after a crash.
  if (generator_.latest_ms() + options_.layout.tick_ms <= saved_ceiling_ms_)
    std::ignore = file_.write(generator_.latest_ms());
  if (last_renewal_ || !is_outage(last_renewal_.error()))
    std::ignore = keeper_.release(generator_.latest_ms());
}

void Service::start() {
  const Lock lock(mutex_);
  start_threads();
}

void Service::start_threads() {
  if (!threads_.empty()) return;
  threads_.emplace_back([this] { keep_lease(); });
  threads_.emplace_back([this] { keep_serving(); });
}

std::optional<Ids> Service::try_draw(std::string_view /*name*/, std::int64_t count) {
  const Lock lock(mutex_);
  // Without the registry, a request that the lease cannot cover must not hold up those that it can.
  return waiters_.empty() || !last_renewal_ ? take(count, Moment::now()) : std::nullopt;
}

void Service::draw(std::string_view /*name*/, std::int64_t count, DrawCompletion done) {
  const Lock lock(mutex_);
  start_threads();
  const Moment now = Moment::now();
  if (const Status possible = could_take(count, now); !possible) return done(possible.error());
  if (waiters_.size() >= options_.max_waiting) return done(too_many_waiting());
  waiters_.push(count, now.steady + options_.wait, std::move(done));
  waiter_came_.notify_one();
}

SchemeStatus Service::status() const {
  const Lock lock(mutex_);
  const Moment now = Moment::now();
  const std::optional<Lease>& lease = generator_.lease();
  Status health = could_take(1, now);
  if (health && !generator_.lease_covers(1, now)) health = why_not_yet(1, now);
  SchemeStatus::Lease shown{.worker = std::nullopt, .clock_offset_ms = clock_offset_ms_};
  if (lease && lease->ends > now.steady)
    shown = {lease->worker, lease->ends - now.steady, clock_offset_ms_};
  return {options_.scheme, !threads_.empty(), issued_, health, shown};
}

std::optional<Ids> Service::take(std::int64_t count, Moment now) {
  std::optional<Ids> ids = generator_.take(count, now);
  if (ids) issued_ += count;
  return ids;
}

Status Service::could_take(std::int64_t count, Moment now) const {
  const bool was_refused = !last_renewal_ && !is_outage(last_renewal_.error());
  if (was_refused && !generator_.lease_covers(count, now)) return last_renewal_;
  return generator_.could_take(count, now);
}

Error Service::why_not_yet(std::int64_t count, Moment now) const {
  if (generator_.lease_covers(count, now)) {
    return {ErrorCode::overloaded,
            fmt::format("IDs have run as far ahead of the clock as {}.max_borrow_ms allows; retry, "
                        "or use more nodes",
                        options_.scheme)};
  }
  return {ErrorCode::lease_lost,
          "this node has no lease on a worker id: " +
              (last_renewal_ ? "the registry has not answered yet" : last_renewal_.error().detail)};
}

// Waiters are few and brief, and mostly wait for the clock, so it looks every millisecond.
void Service::keep_serving() {
  Lock lock(mutex_);
  while (!stopping_) {
    const Moment now = Moment::now();
    waiters_.serve_in_turn([&](std::int64_t count) -> std::optional<Result<Ids>> {
      if (std::optional<Ids> ids = take(count, now)) return std::move(*ids);
      if (const Status possible = could_take(count, now); !possible) return possible.error();
      if (waiters_.next_deadline() <= now.steady) return why_not_yet(count, now);
      if (!generator_.lease_covers(count, now)) lease_needed_.notify_one();
      return std::nullopt;
    });
    if (waiters_.empty()) {
      waiter_came_.wait(lock);
    } else {
      lock.unlock();
      std::this_thread::sleep_for(1ms);
      lock.lock();
    }
  }
}

void Service::keep_lease() {
  Lock lock(mutex_);
  while (!stopping_) {
    const Moment began = Moment::now();
    const std::int64_t reach_ms = generator_.reach_ms(waiters_.demand(), began);
    lock.unlock();
    const Status renewed = renew(reach_ms);
    std::optional<Lease> lease = keeper_.lease();
    if (lease) lease->ceiling_ms = std::min(lease->ceiling_ms, saved_ceiling_ms_);
    lock.lock();

    const std::optional<Lease>& before = generator_.lease();
    if (renewed && lease && (!last_renewal_ || !before || before->worker != lease->worker))
      spdlog::info("{} IDs bear worker id {}", options_.scheme, lease->worker);
    if (!renewed && !last_renewal_.failed_with(renewed.error().code))
      spdlog::warn("cannot lease a {} worker id: {}", options_.scheme, renewed.error().detail);
    generator_.set_lease(lease);
    last_renewal_ = renewed;
    clock_offset_ms_ = keeper_.clock_offset_ms();

    lease_needed_.wait_for(lock, renewed ? pause_after_success : pause_after_failure,
                           [&] { return stopping_; });
    if (!stopping_) lease_needed_.wait_until(lock, began.steady + renewal_interval);
  }
}

Status Service::renew(std::int64_t reach_ms) {
  if (Status renewed = keeper_.renew(reach_ms); !renewed) return renewed;
  const std::int64_t ceiling_ms = keeper_.lease().value_or(Lease()).ceiling_ms;
  if (ceiling_ms <= saved_ceiling_ms_) return {};
  Status saved = file_.write(ceiling_ms);
  if (saved) saved_ceiling_ms_ = ceiling_ms;
  return saved;
}

}  // namespace leafd::snowflake
