#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "base/clock.h"

namespace leafd {

// A thread that runs jobs in turn. Thread-safe.
class Worker {
 public:
  using Job = std::function<void()>;

  explicit Worker(std::size_t most_queued) : most_queued_(most_queued) {}

  // False if the queue is full.
  [[nodiscard]] bool post(Job job);
  // For the next step of work that post() has let in, so it is never refused.
  void post_at(Time time, Job job);

  // Runs the jobs that are due, drops the rest, and ends the thread.
  void stop() { thread_ = {}; }

 private:
  void run(const std::stop_token& stop);

  const std::size_t most_queued_;
  std::atomic<std::size_t> queued_ = 0;  // By post().
  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::multimap<Time, Job> jobs_;
  // Last, so that it ends first.
  std::jthread thread_{[this](const std::stop_token& stop) { run(stop); }};
};

}  // namespace leafd
