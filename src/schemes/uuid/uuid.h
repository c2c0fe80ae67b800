#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>

#include "schemes/scheme.h"

// UUIDs as RFC 9562 defines them.
namespace leafd::uuid {

struct Uuid {
  std::uint64_t high = 0;
  std::uint64_t low = 0;
};

// The canonical form, in lower case.
std::array<char, 36> to_text(const Uuid& uuid);

// Generates UUIDs from the system's secure random source. It is thread-safe.
class Generator {
 public:
  Uuid next_v4();
  // Each is above the last, whatever the clock does: the time is followed by a 42-bit counter
  // (section 6.2, method 1) and 32 random bits.
  Uuid next_v7(std::int64_t now_ms);

 private:
  std::mutex mutex_;
  std::int64_t time_ms_ = -1;
  std::uint64_t counter_ = 0;
};

// The UUID scheme, whose keys are v4 and v7. A UUID does not fit a Range, so try_draw() returns
// only placeholders, and the IdWriter generates a UUID for each when the reply is written.
class Service final : public Scheme {
 public:
  SchemeStatus status() const override { return {.is_shown = issued_ > 0, .issued = issued_}; }
  Status check_key(std::string_view version) const override;
  std::optional<Ids> try_draw(std::string_view version, std::int64_t count) override;
  IdWriter writer_for(std::string_view version) override;

 private:
  Generator generator_;
  std::atomic<std::int64_t> issued_ = 0;
};

}  // namespace leafd::uuid
