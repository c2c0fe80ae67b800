#pragma once

#include <chrono>
#include <cstdint>

namespace leafd::http {

inline constexpr std::size_t kibibyte = 1024;
inline constexpr std::size_t max_header_bytes = 16 * kibibyte;
inline constexpr std::size_t max_body_bytes = 64 * kibibyte;
// A connection that has this much to send is not read from until its client has taken it.
inline constexpr std::size_t max_unsent_bytes = 64 * kibibyte;
// One reply can be far larger than that, so each thread has a budget too. While that is spent,
// large replies wait their turn, and clients that take nothing are soon dropped.
inline constexpr std::size_t max_unsent_bytes_per_thread = 32 * kibibyte * kibibyte;

// The `http.*` settings. docs/settings.md explains them.
struct Limits {
  std::int64_t max_connections = 0;
  std::chrono::seconds transfer{};
  std::chrono::seconds idle{};
};

}  // namespace leafd::http
