#include "schemes/snowflake/layout.h"

#include <fmt/chrono.h>

#include "base/text.h"

namespace leafd::snowflake {
namespace {

constexpr std::int64_t year_10000_ms = 253'402'300'800'000;

// Returns 64 unless the text is a number from 1 to 48, so that the caller's check of the total
// number of bits rejects it.
int parse_bits(std::string_view text) {
  const std::int64_t bits = parse_integer(text).value_or(0);
  return bits >= 1 && bits <= 48 ? static_cast<int>(bits) : 64;
}

}  // namespace

std::optional<Layout> parse_layout(std::string_view text) {
  if (text == "leaf") return leaf_layout;
  if (text == "datacenter") return Layout{41, 5, 10, 12, 1, leaf_layout.epoch_ms};
  if (text == "js53") return Layout{41, 0, 5, 7, 1, year_2026_ms};
  if (text == "uid") return uid_layout;

  const auto [bits, epoch] = cut(text, '@');
  const auto [tick, rest] = cut(bits, '/');
  const auto [worker, sequence] = cut(rest, '/');
  const bool has_datacenter = worker.find('+') != worker.npos;
  Layout layout;
  layout.tick_ms = tick.ends_with('s') ? 1000 : 1;
  layout.tick_bits = parse_bits(tick.substr(0, tick.size() - (tick.ends_with('s') ? 1 : 0)));
  layout.datacenter_bits = has_datacenter ? parse_bits(cut(worker, '+').first) : 0;
  layout.worker_bits =
      layout.datacenter_bits + parse_bits(has_datacenter ? cut(worker, '+').second : worker);
  layout.sequence_bits = parse_bits(sequence);
  layout.epoch_ms = parse_integer(epoch).value_or(-1);
  const bool fits = layout.tick_bits + layout.worker_bits + layout.sequence_bits <= 63 &&
                    layout.sequence_bits <= 24 && layout.epoch_ms >= 0 &&
                    layout.epoch_ms < year_10000_ms && layout.end_ms() < year_10000_ms;
  return fits ? std::optional(layout) : std::nullopt;
}

std::string to_string(const Layout& layout) {
  return fmt::format("{}{}/{}{}/{}@{}", layout.tick_bits, layout.tick_ms == 1 ? "" : "s",
                     layout.datacenter_bits == 0 ? "" : fmt::format("{}+", layout.datacenter_bits),
                     layout.worker_bits - layout.datacenter_bits, layout.sequence_bits,
                     layout.epoch_ms);
}

std::string format_time(std::int64_t time_ms) {
  return fmt::format("{:%F %T}.{:03}", fmt::gmtime(static_cast<std::time_t>(time_ms / 1000)),
                     time_ms % 1000);
}

}  // namespace leafd::snowflake
