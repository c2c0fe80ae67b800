#include "segment/segment_service.h"

#include <spdlog/spdlog.h>

#include "base/text.h"

namespace leafd {
namespace {

// Well below the time in which firewalls forget an idle connection.
constexpr Duration ping_interval = 10s;
// Keeps many tags from hammering a store that is down.
constexpr Duration pause_after_failure = 20ms;
// A long listing is applied in parts, so that requests get the lock in between.
constexpr std::size_t rows_per_lock = 500;

bool is_store_down(const Result<Grant>& grant) {
  return !grant && is_outage(grant.error()) && !grant.failed_with(ErrorCode::row_locked);
}

}  // namespace

SegmentService::SegmentService(const SegmentOptions& options, RangeSourceFactory open_store)
    : options_(options), open_store_(std::move(open_store)), cache_(options) {}

SegmentService::~SegmentService() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  refill_queued_.notify_all();
  lister_.signal.notify_all();
  alarm_clock_.signal.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

Status SegmentService::start() {
  // The workers first, so that they have connected by the time of the first request.
  for (int i = 0; i < options_.workers; ++i) threads_.emplace_back([this] { keep_refilling(); });
  const std::shared_ptr<RangeSource> store = open_store_();
  Status listed = list_tags(*store);
  if (listed.failed_with(ErrorCode::misconfigured)) return listed;
  if (!listed) spdlog::warn("not ready, and retrying: {}", listed.error().detail);

  threads_.emplace_back([this, store] { keep_listing(*store); });
  threads_.emplace_back([this] { keep_ringing_alarms(); });
  return {};
}

std::optional<Ids> SegmentService::try_draw(std::string_view tag, std::int64_t count) {
  const Lock lock(mutex_);
  std::optional<Ids> ids = cache_.try_draw(tag, count);
  if (cache_.may_have_refill()) refill_queued_.notify_one();
  return ids;
}

void SegmentService::draw(std::string_view tag, std::int64_t count, DrawCompletion done) {
  const Lock lock(mutex_);
  cache_.draw(tag, count, std::move(done), Clock::now());
  wake_threads();
}

bool SegmentService::knows(std::string_view tag) const {
  const Lock lock(mutex_);
  return cache_.knows(tag);
}

Status SegmentService::readiness() const {
  const Lock lock(mutex_);
  return cache_.readiness();
}

CacheStatus SegmentService::status() const {
  const Lock lock(mutex_);
  return cache_.status();
}

TagPage SegmentService::search(const TagSearch& search) const {
  for (TagPage page;; std::this_thread::yield()) {
    const Lock lock(mutex_);
    if (!cache_.continue_search(search, page)) return page;
  }
}

void SegmentService::keep_refilling() {
  const std::shared_ptr<RangeSource> store = open_store_();
  Time next_ping = Clock::now();
  Lock lock(mutex_);
  while (!stopping_) {
    const std::vector<Refill> refills = cache_.begin_refills(Clock::now());
    if (refills.empty() && Clock::now() < next_ping) {
      refill_queued_.wait_until(lock, next_ping);
      continue;
    }
    wake_threads();
    lock.unlock();
    next_ping = Clock::now() + ping_interval;
    if (refills.empty()) {
      std::ignore = store->ping();  // The listing reports outages.
      lock.lock();
      continue;
    }

    const std::vector<Result<Grant>> grants = store->refill(refills);
    lock.lock();
    for (std::size_t i = 0; i < refills.size(); ++i) finish_refill(refills[i], grants[i]);
    wake_threads();
    if (std::ranges::none_of(grants, is_store_down)) continue;
    lock.unlock();
    std::this_thread::sleep_for(pause_after_failure);
    lock.lock();
  }
}

void SegmentService::finish_refill(const Refill& refill, const Result<Grant>& grant) {
  const Time now = Clock::now();
  if (grant && grant->range.count > 0 && spdlog::should_log(spdlog::level::debug)) {
    spdlog::debug("tag {} reserved {} to {} in {} ms; {} requests waited", in_quotes(refill.tag),
                  grant->range.first, grant->range.last(), (now - refill.began) / 1ms,
                  cache_.waiting_for(refill.tag));
  }
  if (!grant && !grant.failed_with(ErrorCode::unknown_tag) && failure_log_.take(now))
    spdlog::warn("cannot refill tag {}: {}", in_quotes(refill.tag), grant.error().detail);
  cache_.finish_refill(refill, grant, now);
}

void SegmentService::keep_listing(RangeSource& store) {
  bool was_reachable = static_cast<bool>(readiness());
  Lock lock(mutex_);
  while (!stopping_) {
    if (Clock::now() < cache_.next_listing()) {
      lister_.sleep_until(lock, cache_.next_listing());
      continue;
    }
    lock.unlock();
    const Status listed = list_tags(store);
    if (listed && !was_reachable) spdlog::info("the store answers");
    if (!listed && was_reachable) spdlog::warn("cannot list tags: {}", listed.error().detail);
    was_reachable = static_cast<bool>(listed);
    lock.lock();
  }
}

Status SegmentService::list_tags(RangeSource& store) {
  const Time began = Clock::now();
  const Result<std::vector<TagRow>> rows = store.list();
  Status outcome = rows ? Status() : rows.error();
  if (rows) {
    for (std::span<const TagRow> rest = *rows; !rest.empty();) {
      const auto part = rest.first(std::min(rest.size(), rows_per_lock));
      rest = rest.subspan(part.size());
      std::this_thread::yield();
      const Lock lock(mutex_);
      cache_.note_rows(part, began);
    }
  }
  const Lock lock(mutex_);
  cache_.finish_listing(outcome, began);
  return outcome;
}

void SegmentService::keep_ringing_alarms() {
  Lock lock(mutex_);
  while (!stopping_) {
    cache_.ring_alarms(Clock::now());
    wake_threads();
    alarm_clock_.sleep_until(lock, cache_.next_alarm());
  }
}

void SegmentService::wake_threads() {
  if (cache_.may_have_refill()) refill_queued_.notify_one();
  lister_.wake_by(cache_.next_listing());
  alarm_clock_.wake_by(cache_.next_alarm());
}

void SegmentService::Sleeper::sleep_until(Lock& lock, Time time) {
  wakes_at = time;
  signal.wait_until(lock, time);
  wakes_at = long_ago;
}

void SegmentService::Sleeper::wake_by(Time time) {
  if (time < wakes_at) signal.notify_one();
}

}  // namespace leafd
