#include "base/worker.h"

namespace leafd {

bool Worker::post(std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  if (jobs_.size() >= most_queued_) return false;
  jobs_.push_back(std::move(job));
  posted_.notify_one();
  return true;
}

void Worker::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (posted_.wait(lock, stop, [&] { return !jobs_.empty(); })) {
    const std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job();
    lock.lock();
  }
}

}  // namespace leafd
