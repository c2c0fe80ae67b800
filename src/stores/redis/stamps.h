#pragma once

#include "base/range.h"
#include "base/text.h"
#include "embedded.h"
#include "guard/records.h"
#include "stores/redis/server.h"

// How the guard's records are kept in Redis. See also lua/stamps.lua.
namespace leafd::redis {

inline std::string stamps_key(const RedisUrl& url) {
  return url.prefix + "tag:stamp";
}

// Nodes that keep no tags in Redis know nothing of them, so they have records of their own.
inline std::string guard_key(const RedisUrl& url, Use use, const char* name) {
  return url.prefix + (use == Use::counters ? "guard:" : "guard:serials:") + name;
}

// A Redis counter holds the last ID that was reserved, whereas max_id is the next ID to reserve.
inline std::string counter_before(std::int64_t max_id) {
  return std::to_string(std::max<std::int64_t>(max_id, 1) - 1);
}

inline std::string to_text(const guard::Stamp& stamp) {
  return fmt::format("{} {} {} {} {} {}", counter_before(stamp.highest), stamp.generation,
                     stamp.settled_for, stamp.stopped_for, stamp.recent, stamp.recent_ms);
}

// Text that is not a stamp reads as none.
inline guard::Stamp to_stamp(std::string_view text) {
  const std::vector<std::string_view> fields = split(text, ' ');
  if (fields.size() != 6) return {};
  const auto field = [&](std::size_t i) { return parse_integer(fields[i]).value_or(0); };
  return {saturating_sum(field(0), 1), field(1), field(2), field(3), field(4), field(5)};
}

inline std::string with_stamps(std::string_view script) {
  return fmt::format("{}{}", embedded::stamps_lua, script);
}

}  // namespace leafd::redis
