#include "schemes/uuid/uuid.h"

#include <fmt/compile.h>

#include "base/random.h"

namespace leafd::uuid {
namespace {

constexpr int counter_bits = 42;
constexpr int counter_bits_in_low = 30;

Uuid stamped(std::uint64_t version, const Uuid& bits) {
  return {(bits.high & ~std::uint64_t{0xF000}) | version << 12,
          (bits.low & ~std::uint64_t{0} >> 2) | std::uint64_t{1} << 63};
}

}  // namespace

std::array<char, 36> to_text(const Uuid& uuid) {
  std::array<char, 36> text{};
  fmt::format_to(text.data(), FMT_COMPILE("{:08x}-{:04x}-{:04x}-{:04x}-{:012x}"), uuid.high >> 32,
                 uuid.high >> 16 & 0xFFFF, uuid.high & 0xFFFF, uuid.low >> 48,
                 uuid.low & 0xFFFF'FFFF'FFFF);
  return text;
}

Uuid Generator::next_v4() {
  return stamped(4, {secure_random(), secure_random()});
}

Uuid Generator::next_v7(std::int64_t now_ms) {
  const std::uint64_t tail = secure_random() >> 32;
  const std::lock_guard lock(mutex_);
  if (++counter_ >> counter_bits != 0 || now_ms > time_ms_) {
    time_ms_ = std::max(now_ms, time_ms_ + 1);
    // The counter's top bit starts at 0, which leaves room to increment it.
    counter_ = secure_random() >> (64 - counter_bits + 1);
  }
  return stamped(7, {static_cast<std::uint64_t>(time_ms_) << 16 | counter_ >> counter_bits_in_low,
                     counter_ << 32 | tail});
}

Status Service::check_key(std::string_view version) const {
  if (version == "v4" || version == "v7") return {};
  return Error{ErrorCode::not_found, "the UUID versions are v4 and v7"};
}

std::optional<Ids> Service::try_draw(std::string_view version, std::int64_t count) {
  return check_key(version) ? std::optional(Ids{{.count = count}}) : std::nullopt;
}

IdWriter Service::writer_for(std::string_view version) {
  return [this, is_v7 = version == "v7"](std::int64_t /*id*/, std::string& reply) {
    const auto text = to_text(is_v7 ? generator_.next_v7(unix_ms()) : generator_.next_v4());
    reply.append(text.data(), text.size());
    ++issued_;
  };
}

}  // namespace leafd::uuid
