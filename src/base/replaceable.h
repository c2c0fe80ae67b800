#pragma once

#include <memory>
#include <mutex>
#include <string>

namespace leafd {

// A value that one thread can replace, as at a reload, while other threads use it. Copies share the
// value, so a replacement reaches all of them. It is thread-safe.
template <typename T>
class Replaceable {
 public:
  Replaceable() = default;
  template <typename From, typename = std::enable_if_t<std::is_constructible_v<T, const From&>>>
  Replaceable(const From& value) {
    shared_->value = T(value);
  }
  Replaceable(const Replaceable&) = default;
  Replaceable& operator=(const Replaceable&) = default;

  T get() const {
    const std::lock_guard lock(shared_->mutex);
    return shared_->value;
  }
  // Returns look(value), which saves a copy. `look` runs under the lock.
  template <typename Look>
  auto read(Look look) const {
    const std::lock_guard lock(shared_->mutex);
    return look(static_cast<const T&>(shared_->value));
  }
  void replace(T value) const {
    const std::lock_guard lock(shared_->mutex);
    shared_->value = std::move(value);
  }

  bool operator==(const Replaceable& other) const { return get() == other.get(); }

 private:
  struct Shared {
    std::mutex mutex;
    T value;
  };
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

// A store reads its password each time that it connects.
using Password = Replaceable<std::string>;

}  // namespace leafd
