#pragma once

#include "base/backoff.h"
#include "base/health.h"
#include "base/worker.h"
#include "schemes/scheme.h"
#include "schemes/snowflake/lease_keeper.h"

namespace leafd::snowflake {

// The snowflake scheme, or the uid scheme. It holds a Generator under a mutex, a thread that renews
// the lease, and a queue of the requests that wait for the lease or the clock. All keys share one
// sequence.
//
// It starts no thread and does not contact the registry until the first request or warm_up(). See
// Scheme for ownership and threading.
class Service final : public Scheme {
 public:
  // `guard`, which is null unless the registry's store has one, and `timer` must outlive it.
  Service(const Options& options, std::unique_ptr<WorkerRegistry> registry,
          const SavedCeiling& saved, guard::Guard* guard, Worker& timer);
  // Frees the worker id.
  ~Service() override;

  SchemeStatus status() const override;
  std::optional<Ids> try_draw(std::string_view key, std::int64_t count) override;
  void draw(const Draw& request, const Completion<Ids>& done) override;
  // Takes a lease without waiting for a request.
  void warm_up() override;

 private:
  using Queue = WaitQueue<std::int64_t, Ids>;  // A request is its count.

  // Each of these is one run of a Task, and returns the time of the next.
  Time renew_lease();
  Time serve_waiters();

  // The caller of these must hold mutex_.
  std::optional<Ids> take(std::int64_t count, Moment now);
  Status could_take(std::int64_t count, Moment now) const;
  Error unavailable_error(std::int64_t count, Moment now) const;

  const Options options_;
  std::atomic<bool> is_started_ = false;

  // Only the thread that renews the lease uses these three.
  const std::unique_ptr<WorkerRegistry> registry_;
  LeaseKeeper keeper_;
  Backoff backoff_{100ms};

  mutable std::mutex mutex_;
  Generator generator_;
  Queue queue_;
  Health renewals_;
  Time earliest_renewal_ = never;  // Waiting requests may bring the next one forward to this time.
  std::int64_t clock_offset_ms_ = 0;
  std::int64_t issued_ = 0;

  Task renewing_{[this] { return renew_lease(); }};
  Task serving_;
};

}  // namespace leafd::snowflake
