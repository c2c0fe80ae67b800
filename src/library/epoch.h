#pragma once

#include <atomic>
#include <cstdint>

namespace leafd::library {

// A number that tells a draw, in one load, whether the IDs that it holds may still be used. The
// owner advances it every second, and the kernel sets it to `forked` in a child process. Unlike a
// fork handler, that works however the child was made. It is thread-safe.
class Epoch {
 public:
  static constexpr std::uint64_t forked = 0;

  Epoch();
  Epoch(const Epoch&) = delete;
  Epoch& operator=(const Epoch&) = delete;
  ~Epoch();

  const std::atomic<std::uint64_t>& value() const { return *value_; }
  void advance() { ++*value_; }

 private:
  std::atomic<std::uint64_t>* value_;  // It has a page of its own.
};

}  // namespace leafd::library
