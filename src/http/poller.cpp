#include "http/poller.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <system_error>
#include <utility>

namespace leafd::http {

Poller::Poller() : epoll_(::epoll_create1(EPOLL_CLOEXEC)), doorbell_(::eventfd(0, EFD_CLOEXEC)) {
  epoll_event event{EPOLLIN, {.ptr = nullptr}};
  if (epoll_ < 0 || doorbell_ < 0 || ::epoll_ctl(epoll_, EPOLL_CTL_ADD, doorbell_, &event) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot start a network thread");
}

Poller::~Poller() {
  ::close(doorbell_);
  ::close(epoll_);
}

bool Poller::watch(int socket, Watcher& watcher) const {
  epoll_event event{EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, {.ptr = &watcher}};
  return ::epoll_ctl(epoll_, EPOLL_CTL_ADD, socket, &event) == 0;
}

void Poller::forget(int socket) const {
  ::epoll_ctl(epoll_, EPOLL_CTL_DEL, socket, nullptr);
}

void Poller::post(std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  if (jobs_.empty()) ::eventfd_write(doorbell_, 1);
  jobs_.push_back(std::move(job));
}

void Poller::run_once(Time deadline) {
  const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  std::array<epoll_event, 128> events;
  const int ready = ::epoll_wait(epoll_, events.data(), events.size(),
                                 static_cast<int>(std::max(timeout, 0ms).count()));
  bool has_jobs = false;
  for (int i = 0; i < ready; ++i) {
    const epoll_event event = events.at(i);
    if (auto* const watcher = static_cast<Watcher*>(event.data.ptr)) {
      const bool has_hung_up = (event.events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
      watcher->on_ready((event.events & EPOLLIN) != 0 || has_hung_up, has_hung_up);
    } else {
      has_jobs = true;
    }
  }
  if (has_jobs) run_jobs();
}

void Poller::run_jobs() {
  eventfd_t rings = 0;
  ::eventfd_read(doorbell_, &rings);
  std::unique_lock lock(mutex_);
  const std::vector<std::function<void()>> jobs = std::exchange(jobs_, {});
  lock.unlock();
  for (const std::function<void()>& job : jobs) job();
}

}  // namespace leafd::http
