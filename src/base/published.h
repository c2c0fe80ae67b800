#pragma once

#include <atomic>
#include <list>

namespace leafd {

// Like Replaceable, for a small value that every request reads. Readers take no lock, and in return
// each former value is kept until this is destroyed. Only one thread may publish.
template <typename T>
class Published {
 public:
  // It is null until the first value is published.
  const T* get() const { return current_; }

  void publish(T value) {
    if (all_.empty() || all_.back() != value) current_ = &all_.emplace_back(std::move(value));
  }

 private:
  std::list<T> all_;
  std::atomic<const T*> current_ = nullptr;
};

}  // namespace leafd
