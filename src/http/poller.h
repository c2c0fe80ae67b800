#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "base/clock.h"

namespace leafd::http {

// Waits for the sockets of one network thread, and for jobs from other threads. It is used in place
// of Asio's event loop, which tries a read before every wait: that failed system call would add a
// tenth to the cost of a request.
//
// Any thread may call post(). Only the network thread may call the rest.
class Poller {
 public:
  // It is told of changes only. After a call that says `has_input`, the next such call comes only
  // if more bytes arrive. Any call may mean that there is room to send again.
  class Watcher {
   public:
    virtual void on_ready(bool has_input, bool has_hung_up) = 0;

   protected:
    ~Watcher() = default;
  };

  Poller();
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;
  ~Poller();

  // Returns false if the kernel lacks the memory. Inside on_ready(), a watcher may destroy itself
  // once it has called forget(), but it must not destroy another.
  [[nodiscard]] bool watch(int socket, Watcher& watcher) const;
  void forget(int socket) const;

  void post(std::function<void()> job);

  // Waits until something is ready, or until `deadline`. It then calls the watchers of the sockets
  // that are ready, and after them the jobs.
  void run_once(Time deadline);

 private:
  void run_jobs();

  const int epoll_;
  const int doorbell_;  // An eventfd, which is readable while there are jobs.
  std::mutex mutex_;
  std::vector<std::function<void()>> jobs_;
};

}  // namespace leafd::http
