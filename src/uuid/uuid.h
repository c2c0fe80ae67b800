#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>

// UUIDs as RFC 9562 defines them.
namespace leafd::uuid {

struct Uuid {
  std::uint64_t high = 0;
  std::uint64_t low = 0;
};

// The canonical form, in lower case.
std::array<char, 36> to_text(const Uuid& uuid);

// Thread-safe.
class Generator {
 public:
  Uuid next_v4();
  // Each is above the last, whatever the clock does: the time is followed by a 42-bit counter
  // (section 6.2, method 1) and 32 random bits.
  Uuid next_v7(std::int64_t now_ms);

  std::int64_t issued() const { return issued_; }

 private:
  std::atomic<std::int64_t> issued_ = 0;
  std::mutex mutex_;
  std::int64_t time_ms_ = -1;
  std::uint64_t counter_ = 0;
};

}  // namespace leafd::uuid
