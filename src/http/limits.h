#pragma once

#include <chrono>
#include <cstdint>

namespace leafd::http {

inline constexpr std::size_t kibibyte = 1024;
inline constexpr std::size_t max_header_bytes = 16 * kibibyte;
inline constexpr std::size_t max_body_bytes = 64 * kibibyte;
// Once a connection has this much output waiting, its requests are not read until the client has
// received that output.
inline constexpr std::size_t max_unsent_bytes = 64 * kibibyte;
// A single reply can be far larger than that, so each thread also has a budget for unsent output.
// While the budget is exceeded, large replies are deferred, and clients that stop reading are
// dropped sooner.
inline constexpr std::size_t max_unsent_bytes_per_thread = 32 * kibibyte * kibibyte;

// The `http.*` settings. docs/settings.md explains them.
struct Limits {
  std::int64_t max_connections = 0;
  std::chrono::seconds transfer{};
  std::chrono::seconds idle{};
};

}  // namespace leafd::http
