#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "segment/segment_cache.h"

namespace leafd {

// The segment cache, made thread-safe and given the threads that talk to the store.
//
// One mutex guards the cache. It is never held across I/O, so no public call but start() blocks.
class SegmentService final : public IdSource {
 public:
  SegmentService(const SegmentOptions& options, RangeSourceFactory open_store);
  // Waits for calls to the store to end. No draw may still be waiting.
  ~SegmentService();

  // Lists the tags once and starts the threads. Fails only if the store is misconfigured: one that
  // is merely unreachable is retried in the background.
  Status start();

  // See SegmentCache.
  std::optional<Ids> try_draw(std::string_view tag, std::int64_t count) override;
  void draw(std::string_view tag, std::int64_t count, DrawCompletion done) override;
  bool knows(std::string_view tag) const override;
  Status readiness() const;
  CacheStatus status() const;
  // Takes milliseconds if there are many tags, but lets requests have the lock in between.
  TagPage search(const TagSearch& search) const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  // A thread that sleeps until a time which others may bring forward.
  struct Sleeper {
    std::condition_variable signal;
    Time wakes_at = long_ago;

    void sleep_until(Lock& lock, Time time);
    void wake_by(Time time);
  };

  void keep_refilling();
  void finish_refill(const Refill& refill, const Result<Grant>& grant);
  void keep_listing(RangeSource& store);
  void keep_ringing_alarms();
  Status list_tags(RangeSource& store);
  void wake_threads();

  const SegmentOptions options_;
  const RangeSourceFactory open_store_;

  mutable std::mutex mutex_;
  SegmentCache cache_;
  RateLimit failure_log_{1s, 5};
  bool stopping_ = false;
  std::condition_variable refill_queued_;
  Sleeper lister_;
  Sleeper alarm_clock_;

  std::vector<std::thread> threads_;
};

}  // namespace leafd
