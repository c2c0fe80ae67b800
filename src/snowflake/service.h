#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/scheme_status.h"
#include "base/wait_queue.h"
#include "snowflake/ceiling_file.h"
#include "snowflake/lease_keeper.h"

namespace leafd::snowflake {

// One time-based scheme: a generator behind a mutex, and the threads that keep its lease and serve
// its waiting requests. Until it is first used, it has no thread and leaves the registry alone.
class Service final : public IdSource {
 public:
  // The caller must hold the state directory's lock.
  static Result<std::unique_ptr<Service>> open(const Options& options,
                                               std::unique_ptr<WorkerRegistry> registry,
                                               const std::filesystem::path& state_dir);
  Service(const Options& options, std::unique_ptr<WorkerRegistry> registry, CeilingFile file,
          std::int64_t floor_ms);
  // Frees the worker id. No draw may still be waiting.
  ~Service();

  // Takes a lease without waiting for a request.
  void start();

  // All names share one sequence.
  std::optional<Ids> try_draw(std::string_view name, std::int64_t count) override;
  void draw(std::string_view name, std::int64_t count, DrawCompletion done) override;
  bool knows(std::string_view /*name*/) const override { return true; }

  const Options& options() const { return options_; }
  SchemeStatus status() const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  void keep_lease();
  void keep_serving();
  Status renew(std::int64_t reach_ms);

  // These need the lock.
  void start_threads();
  std::optional<Ids> take(std::int64_t count, Moment now);
  Status could_take(std::int64_t count, Moment now) const;
  Error why_not_yet(std::int64_t count, Moment now) const;

  const Options options_;
  // Only the lease's thread uses these four.
  const std::unique_ptr<WorkerRegistry> registry_;
  LeaseKeeper keeper_;
  const CeilingFile file_;
  std::int64_t saved_ceiling_ms_;

  mutable std::mutex mutex_;
  Generator generator_;
  WaitQueue waiters_;
  Status last_renewal_;
  std::int64_t clock_offset_ms_ = 0;
  std::int64_t issued_ = 0;
  bool stopping_ = false;
  std::condition_variable lease_needed_;
  std::condition_variable waiter_came_;
  std::vector<std::thread> threads_;
};

}  // namespace leafd::snowflake
