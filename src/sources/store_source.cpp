#include "sources/sources.h"

#include "base/text.h"
#include "sources/tag_lister.h"

namespace leafd {
namespace {

// A tag needs two further attempts if it is lifted, one if it is created, and one whenever its row
// changes between the reading and the reservation.
constexpr int most_attempts_per_tag = 8;

std::int64_t range_size(const Refill& refill, const TagRow& row, const SegmentOptions& options) {
  if (row.options.strict_order.value_or(options.strict_order)) return refill.include_waiters();
  const std::int64_t max_step =
      options.adaptive ? row.options.max_step.value_or(options.max_step) : 0;
  return next_range_size(row.step, std::min(max_step, largest_step), refill.previous,
                         refill.traffic);
}

Error cannot_advance(const std::string& tag) {
  return {ErrorCode::store_unavailable,
          "the row of tag {} can be read but not advanced; check that the table has its keys, and "
          "that no other program rewrites it",
          in_quotes(tag)};
}

class StoreSource final : public RangeSource {
 public:
  StoreSource(const std::shared_ptr<RangeStore>& store, const std::shared_ptr<Protection>& shared)
      : shared_(*shared), guarded_(store, shared) {}

  Status ping() override { return guarded_.ping(); }

  Status list(const std::vector<std::string>& names,
              const std::function<void(TagChanges)>& report) override {
    return lister_.list(names, report);
  }

  std::vector<Result<Grant>> refill(std::span<const Refill> refills) override {
    auto jobs = mapped(refills, [](const Refill& own) {
      return TagJob{own.tag, &own, own.may_create};
    });
    const Status status = run(jobs);
    return mapped(jobs, [&](const TagJob& job) {
      Result<Grant> outcome = job.outcome ? *job.outcome : status.error();
      if (outcome.failed_with(ErrorCode::store_behind)) ++shared_.events.refusals;
      return outcome;
    });
  }

 private:
  // Gives every job an outcome, unless the store is down. After an outage, the cache asks for
  // another refill or listing when that is due.
  Status run(std::span<TagJob> jobs) {
    while (true) {
      TagJobs open;
      for (TagJob& job : jobs) {
        if (!job.outcome && job.attempts >= most_attempts_per_tag)
          job.outcome = cannot_advance(job.tag);
        if (!job.outcome) open.push_back(&job);
      }
      if (open.empty()) return {};

      Status status = attempt(open);
      if (status) continue;  // The store has answered. Jobs without an outcome go round again.
      if (is_outage(status.error())) return status;
      if (jobs.size() == 1) {
        jobs.front().outcome = status.error();
        return {};
      }
      // The store has refused the whole call because of some tag. Halving finds which.
      TRY(run(jobs.first(jobs.size() / 2)));
      jobs = jobs.subspan(jobs.size() / 2);
    }
  }

  // That usually takes two round trips, or one in a listing.
  Status attempt(const TagJobs& jobs) {
    if (TRY(guarded_.read_and_protect(jobs)) == GuardedStore::Next::read_again) return {};
    TagJobs reserving;
    for (TagJob* job : jobs) {
      if (!job->outcome && job->refill == nullptr) job->outcome = Grant();  // A listing only reads.
      if (job->outcome || !job->row) continue;
      choose_count(*job, *job->row);
      if (!job->outcome) reserving.push_back(job);
    }
    if (reserving.empty()) return {};

    const Reserved reserved = TRY(guarded_.reserve(reserving));
    for (std::size_t i = 0; i < reserving.size(); ++i) finish(*reserving[i], reserved.ranges.at(i));
    return {};
  }

  // If nothing should be reserved, it gives the job its outcome instead.
  void choose_count(TagJob& job, TagRow& row) const {
    if (const Status sound = check_row(row); !sound) {
      job.outcome = sound.error();
      return;
    }
    row.step = std::min(row.step, largest_step);
    const std::int64_t size = range_size(*job.refill, row, shared_.options);
    const std::int64_t limit = room_of(row, shared_.options, guarded_.view()).highest;
    if (size == 0) {
      job.outcome = Grant{{}, row};
    } else if (row.max_id > highest_id(row.options)) {
      job.outcome = exhausted(row);
    } else if (row.max_id > limit) {
      // The store would refuse it too, and the rest of the batch with it.
      job.outcome =
          Error{ErrorCode::exhausted, "the ID column is full: widen it, or move to a new tag"};
    } else if (row.is_floored) {
      const Duration pause =
          shared_.clock_floor.pause_before(*job.refill, row, size, guarded_.view());
      if (pause > 0s) job.outcome = Grant{{}, row, pause};
    }
    job.count = std::min(size, limit + 1 - row.max_id);
  }

  // If the row has changed since it was read, the job gets no outcome, and is tried again.
  void finish(TagJob& job, const Result<std::optional<Range>>& reserved) const {
    const TagRow row = job.row.value_or(TagRow());
    ++job.attempts;
    if (!reserved) {
      job.outcome = reserved.error();
    } else if (const std::optional<Range>& whole = *reserved) {
      // Another node may have reserved since the row was read, so the range may cross id_limit.
      Range range = whole->up_to(highest_id(row.options));
      if (range.count == 0) job.outcome = exhausted(row);
      // The tags of codes start at 1.
      if (range.first == 0 && shared_.options.id_limit_of(row.name))
        range = {range.stride, range.count - 1, range.stride};
      if (range.count > 0) job.outcome = Grant{range, row};
    } else if (row.is_floored) {
      job.outcome = Grant{{}, row, 1ms};  // Another node has just taken what the clock had.
    }
  }

  Protection& shared_;  // The GuardedStore keeps it alive.
  GuardedStore guarded_;
  TagLister lister_{guarded_, shared_, [this](std::span<TagJob> jobs) { return run(jobs); }};
};

}  // namespace

RangeSourceFactory store_sources(RangeStoreFactory open_store,
                                 std::shared_ptr<Protection> protection) {
  return [open_store = std::move(open_store), protection = std::move(protection)] {
    return std::make_shared<StoreSource>(open_store(), protection);
  };
}

}  // namespace leafd
