#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace leafd {

// A thread that runs jobs in turn, from a bounded queue. Thread-safe.
class Worker {
 public:
  explicit Worker(std::size_t most_queued) : most_queued_(most_queued) {}

  // False if the queue is full.
  [[nodiscard]] bool post(std::function<void()> job);

 private:
  void run(const std::stop_token& stop);

  const std::size_t most_queued_;
  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::function<void()>> jobs_;
  // Last, so that it ends first. It finishes the queue before it does.
  std::jthread thread_{[this](const std::stop_token& stop) { run(stop); }};
};

}  // namespace leafd
