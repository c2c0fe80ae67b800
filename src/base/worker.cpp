#include "base/worker.h"

namespace leafd {

bool Worker::try_post(Job job, std::int64_t most_queued) {
  const std::lock_guard lock(mutex_);
  if (counted_ >= most_queued) return false;
  ++counted_;
  add(Clock::now(), {.job = std::move(job), .is_counted = true});
  return true;
}

void Worker::post_at(Time time, Job job) {
  const std::lock_guard lock(mutex_);
  add(time, {std::move(job)});
}

Worker::Queue::iterator Worker::add(Time time, Entry entry) {
  if (!is_stopping_ && !thread_.joinable()) thread_ = std::thread([this] { run(); });
  changed_.notify_all();
  return queue_.emplace(time, std::move(entry));
}

void Worker::stop() {
  std::unique_lock lock(mutex_);
  is_stopping_ = true;
  changed_.notify_all();
  lock.unlock();
  if (thread_.joinable()) thread_.join();
}

void Worker::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    if (const Time due = queue_.empty() ? never : queue_.begin()->first; due > Clock::now()) {
      if (is_stopping_) return;
      changed_.wait_until(lock, due);
      continue;
    }
    const Entry entry = std::move(queue_.extract(queue_.begin()).mapped());
    if (entry.is_counted) --counted_;
    if (entry.task != nullptr) entry.task->next_run_.reset();
    running_ = entry.task;
    lock.unlock();
    entry.job();
    lock.lock();
    running_ = nullptr;
    changed_.notify_all();  // For Task::stop().
  }
}

void Task::run_by(Time time) {
  const std::lock_guard lock(worker_.mutex_);
  if (is_cancelled_ || time >= (next_run_ ? (*next_run_)->first : never)) return;
  if (next_run_) worker_.queue_.erase(*next_run_);
  next_run_ = worker_.add(time, {[this] { run_by(work_()); }, this});
}

void Task::cancel() {
  const std::lock_guard lock(worker_.mutex_);
  is_cancelled_ = true;
  if (next_run_) worker_.queue_.erase(*next_run_);
  next_run_.reset();
}

void Task::stop() {
  cancel();
  std::unique_lock lock(worker_.mutex_);
  worker_.changed_.wait(lock, [this] { return worker_.running_ != this; });
}

}  // namespace leafd
