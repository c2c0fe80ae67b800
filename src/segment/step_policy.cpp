#include "segment/step_policy.h"

#include <algorithm>
#include <cmath>

namespace leafd {
namespace {

constexpr Duration shortest_life = 15min;
constexpr Duration longest_life = 30min;
// A range must outlast this many reservations, which leaves room for a slow one or a rising rate.
constexpr double latencies_to_outlast = 10;

double seconds(Duration time) {
  return std::chrono::duration<double>(time).count();
}

double wanted_size(const Reservation& previous, const Traffic& traffic) {
  // A shorter time says nothing of the rate.
  const double elapsed = seconds(std::max({traffic.elapsed, previous.latency, Duration(1us)}));
  const auto asked = static_cast<double>(traffic.asked);
  auto size = static_cast<double>(previous.size);

  // A tenth of the range has gone, if only to the requests that were waiting for it.
  const double use_per_second = std::max(asked, size / 10) / elapsed;
  if (size < use_per_second * seconds(shortest_life)) size *= 2;
  while (size > use_per_second * seconds(longest_life)) size /= 2;

  return std::max(size, asked / elapsed * seconds(previous.latency) * latencies_to_outlast);
}

}  // namespace

std::int64_t next_range_size(std::int64_t step, std::int64_t max_step, const Reservation& previous,
                             const Traffic& traffic) {
  const auto whole_steps = [step](std::int64_t ids) { return (ids + step - 1) / step * step; };
  std::int64_t size = step;
  if (previous.step == step && max_step > step) {
    const double wanted = std::min(wanted_size(previous, traffic), static_cast<double>(max_step));
    size = std::clamp<std::int64_t>(whole_steps(std::llround(wanted)), step, max_step);
  }
  return size >= traffic.waiting ? size : whole_steps(traffic.waiting);
}

}  // namespace leafd
