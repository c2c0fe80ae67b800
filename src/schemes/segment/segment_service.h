#pragma once

#include <deque>

#include "base/worker.h"
#include "schemes/segment/segment_cache.h"

namespace leafd {

// The segment scheme. It is a SegmentCache that is driven by the real clock, and by the threads
// that talk to the store: `segment.workers` of them for refills, and one for listings.
class SegmentService final : public SegmentCache {
 public:
  // `timer` must outlive the service.
  SegmentService(const SegmentOptions& options, const RangeSourceFactory& open_source,
                 Worker& timer);
  // Waits for the calls to the store that are under way.
  ~SegmentService() override;

  // Lists the tags once, and starts the threads. It fails only if the store needs an operator. A
  // store that is merely unreachable is retried in the background.
  Status start();

  // Has the tags listed now, and not at the next refresh. It does not block.
  void list_soon();

  SchemeStatus status() const override;
  void draw(const Draw& request, const Completion<Ids>& done) override {
    draw_at(request.key, request.count, done, Clock::now());
  }

 private:
  // One thread that refills, and its connection.
  struct Refiller {
    Refiller(SegmentService& service, std::shared_ptr<RangeSource> own_source)
        : source(std::move(own_source)), task([this, &service] { return service.refill(*this); }) {}

    const std::shared_ptr<RangeSource> source;
    std::atomic<bool> is_idle = false;
    Time next_ping = long_ago;
    Backoff backoff{100ms};  // Keeps many tags from hammering a store that is down.
    Task task;
  };

  void wake_for_refill() override;
  void wake_for_alarm(Time due) override { alarm_clock_.run_by(due); }
  void wake_for_listing(Time due) override { lister_.run_by(due); }

  Status list();
  void resolve_preload_names();
  // Each of these is one run of a Task, and returns the time of the next.
  Time refill(Refiller& refiller);
  Time list_if_due();
  Time advance_preload();

  const std::shared_ptr<RangeSource> listing_source_;
  std::deque<Refiller> refillers_;
  std::atomic<bool> is_listing_asked_for_ = false;
  Task lister_{[this] { return list_if_due(); }};
  Task alarm_clock_;
  Task second_counter_;

  // Only the preloader uses these two.
  std::vector<std::string> to_preload_;  // The name "*" stands for all tags.
  Time preload_progressed_at_ = never;   // It is `never` until the names have been looked up.
  std::atomic<bool> is_preloading_ = !to_preload_.empty();  // The node is unready meanwhile.
  Task preloader_{[this] { return advance_preload(); }};
};

}  // namespace leafd
