#include "schemes/segment/segment_service.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"

namespace leafd {
namespace {

// Well below the time after which firewalls forget an idle connection.
constexpr Duration ping_interval = 10s;
constexpr Duration preload_check_interval = 50ms;
// A tag could wait for ever, for example while another transaction holds its row.
constexpr Duration longest_preload_stall = 10s;

bool is_store_down(const Result<Grant>& grant) {
  return !grant && is_outage(grant.error()) && !grant.failed_with(ErrorCode::row_locked);
}

}  // namespace

SegmentService::SegmentService(const SegmentOptions& options, const RangeSourceFactory& open_source,
                               Worker& timer)
    : SegmentCache(options),
      listing_source_(open_source()),
      alarm_clock_(timer,
                   [this] {
                     ring_alarms(Clock::now());
                     return next_alarm();
                   }),
      second_counter_(timer,
                      [this] {
                        count_second();
                        return Clock::now() + 1s;
                      }),
      to_preload_(options.preload) {
  for (int i = 0; i < options.workers; ++i) refillers_.emplace_back(*this, open_source());
}

// The tasks wake each other, so all of them must have stopped before any is destroyed.
SegmentService::~SegmentService() {
  preloader_.stop();
  for (Refiller& refiller : refillers_) refiller.task.cancel();
  lister_.stop();
  alarm_clock_.stop();
  for (Refiller& refiller : refillers_) refiller.task.stop();
}

Status SegmentService::start() {
  // The refillers go first, so that they have connected by the time of the first request.
  const Time began = Clock::now();
  for (Refiller& refiller : refillers_) refiller.task.run_by(began);
  if (Status listed = list(); listed.needs_operator()) return listed;
  lister_.run_by(next_listing());
  second_counter_.run_by(began);
  if (is_preloading_) preloader_.run_by(long_ago);
  return {};
}

SchemeStatus SegmentService::status() const {
  SchemeStatus status = SegmentCache::status();
  if (status.health && is_preloading_)
    status.health =
        Error{ErrorCode::store_unavailable, "the tags of segment.preload are being reserved"};
  return status;
}

void SegmentService::list_soon() {
  is_listing_asked_for_ = true;
  lister_.run_by(long_ago);
}

void SegmentService::wake_for_refill() {
  for (Refiller& refiller : refillers_) {
    if (refiller.is_idle.exchange(false)) return refiller.task.run_by(long_ago);
  }
}

Time SegmentService::refill(Refiller& refiller) {
  refiller.is_idle = false;
  const Time began = Clock::now();
  const std::vector<Refill> refills = begin_refills(began);
  if (refills.empty() && began < refiller.next_ping) {
    refiller.is_idle = true;
    // A refill that was queued a moment ago may have found no idle refiller to wake.
    return may_have_refill() ? began : refiller.next_ping;
  }

  // This thread is about to block, so another one must take whatever is left.
  if (may_have_refill()) wake_for_refill();
  refiller.next_ping = began + ping_interval;
  if (refills.empty()) {
    std::ignore = refiller.source->ping();  // It is the listing that reports outages.
    return began;
  }
  const std::vector<Result<Grant>> grants = refiller.source->refill(refills);
  const Time now = Clock::now();
  for (std::size_t i = 0; i < refills.size(); ++i) finish_refill(refills[i], grants[i], now);
  if (std::ranges::any_of(grants, is_store_down)) return now + refiller.backoff.next_delay();
  refiller.backoff.reset();
  return now;
}

Status SegmentService::list() {
  const Time began = Clock::now();
  Status listed = listing_source_->list(
      begin_listing(), [&](const TagChanges& changes) { note_changes(changes, began); });
  finish_listing(listed, began);
  return listed;
}

Time SegmentService::list_if_due() {
  // A wakeup that came during the last listing may be out of date.
  if (is_listing_asked_for_.exchange(false) || Clock::now() >= next_listing()) std::ignore = list();
  return next_listing();
}

// Fills the buffers of the tags in `segment.preload` when the node starts.
Time SegmentService::advance_preload() {
  const Time now = Clock::now();
  if (preload_progressed_at_ == never) {
    if (!totals().store) return now + preload_check_interval;
    resolve_preload_names();
    preload_progressed_at_ = now;
  }
  if (std::erase_if(to_preload_, [&](const std::string& name) { return preload(name); }) > 0)
    preload_progressed_at_ = now;
  if (!to_preload_.empty() && now - preload_progressed_at_ < longest_preload_stall)
    return Clock::now() + preload_check_interval;

  if (!to_preload_.empty()) {
    logger().warn("{} tags of segment.preload have no IDs yet, such as {}; not waiting for them",
                  to_preload_.size(), in_quotes(to_preload_.front()));
  }
  is_preloading_ = false;
  return never;
}

void SegmentService::resolve_preload_names() {
  const bool wants_all = std::erase(to_preload_, "*") > 0;
  for (const std::string& name : to_preload_) {
    if (!check_key(name))
      logger().warn("segment.preload names {}, but there is no such tag", in_quotes(name));
  }
  if (!wants_all) return;
  to_preload_.clear();
  for_each_tag([&](const std::string& name, const CachedTag&) { to_preload_.push_back(name); });
}

}  // namespace leafd
