#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace leafd::snowflake {

// How an ID is made of a tick, a worker id and a sequence number, from the high bits to the low.
// Times are Unix milliseconds.
struct Layout {
  int tick_bits = 0;
  int datacenter_bits = 0;  // The high part of worker_bits.
  int worker_bits = 0;
  int sequence_bits = 0;
  std::int64_t tick_ms = 1;
  std::int64_t epoch_ms = 0;

  std::int64_t ids_per_tick() const { return std::int64_t{1} << sequence_bits; }
  std::int64_t datacenters() const { return std::int64_t{1} << datacenter_bits; }
  std::int64_t workers() const { return std::int64_t{1} << worker_bits; }
  std::int64_t workers_per_datacenter() const { return workers() / datacenters(); }

  // -1 before the epoch.
  std::int64_t tick_at(std::int64_t time_ms) const {
    return time_ms < epoch_ms ? -1 : (time_ms - epoch_ms) / tick_ms;
  }
  std::int64_t start_of(std::int64_t tick) const { return epoch_ms + tick * tick_ms; }
  std::int64_t end_ms() const { return start_of(std::int64_t{1} << tick_bits); }

  struct Fields {
    std::int64_t tick, worker, sequence;
  };
  std::int64_t compose(const Fields& id) const {
    return (id.tick * workers() + id.worker) * ids_per_tick() + id.sequence;
  }
  Fields split(std::int64_t id) const {
    return {id / ids_per_tick() / workers(), id / ids_per_tick() % workers(), id % ids_per_tick()};
  }
};

inline constexpr std::int64_t year_2026_ms = 1'767'225'600'000;
inline constexpr Layout leaf_layout{41, 0, 10, 12, 1, 1'288'834'974'657};
inline constexpr Layout uid_layout{31, 0, 19, 13, 1000, year_2026_ms};

// A layout's name, or its bits and epoch: 41/10/12@1288834974657. An `s` after the first number
// makes a tick one second long, and a worker field such as 5+5 begins with a datacenter.
std::optional<Layout> parse_layout(std::string_view text);
// Writes the layout as bits and epoch, which is the form that registries record.
std::string to_string(const Layout& layout);

// Formats a time in UTC, such as 2019-09-06 01:30:52.211.
std::string format_time(std::int64_t time_ms);

}  // namespace leafd::snowflake
