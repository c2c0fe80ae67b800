#include "base/worker.h"

namespace leafd {

bool Worker::post(Job job) {
  const std::lock_guard lock(mutex_);
  if (queued_ >= most_queued_) return false;
  ++queued_;
  jobs_.emplace(Clock::now(), [this, job = std::move(job)] {
    --queued_;
    job();
  });
  posted_.notify_one();
  return true;
}

void Worker::post_at(Time time, Job job) {
  const std::lock_guard lock(mutex_);
  jobs_.emplace(time, std::move(job));
  posted_.notify_one();
}

void Worker::run(const std::stop_token& stop) {
  const auto next_due = [&] { return jobs_.empty() ? never : jobs_.begin()->first; };
  std::unique_lock lock(mutex_);
  while (true) {
    if (const Time due = next_due(); due > Clock::now()) {
      if (stop.stop_requested()) return;
      posted_.wait_until(lock, stop, due, [&] { return next_due() < due; });
      continue;
    }
    const Job job = std::move(jobs_.extract(jobs_.begin()).mapped());
    lock.unlock();
    job();
    lock.lock();
  }
}

}  // namespace leafd
