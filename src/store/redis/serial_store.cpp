#include <fmt/core.h>

#include "base/text.h"
#include "store/redis/stores.h"

namespace leafd::redis {
namespace {

constexpr std::string_view serial_script =
#include "embedded/serial.lua.inc"
    ;

Result<serial::Allotment> to_allotment(const Result<Reply>& reply, const std::string& key) {
  if (!reply) return reply.error();
  const std::string& outcome = reply->at(0);
  const std::int64_t first = std::stoll(reply->at(1));
  const std::string& second = reply->at(2);
  if (outcome == "taken") return serial::Allotment{.period = first, .used = std::stoll(second)};
  if (outcome == "wait") {
    using enum serial::Allotment::Cause;
    return serial::Allotment{first * 1us, second == "clock"     ? clock_behind
                                          : second == "restart" ? restart
                                                                : full};
  }
  return Error{ErrorCode::store_behind,
               fmt::format("Redis may have lost writes today, so this serial stops until tomorrow. "
                           "To go on, take an N at or above today's highest counter, and run in "
                           "redis-cli: HSET {} period {} used N resumed {}",
                           in_quotes(key), first, second)};
}

}  // namespace

serial::Store serial_store(Pipeline& pipeline) {
  return [&pipeline](const std::string& name, const serial::Format& format, std::int64_t count,
                     Completion<serial::Allotment> done) {
    using std::to_string;
    const std::string key = pipeline.key(format.is_daily() ? "daily" : "serial", name);
    pipeline.submit(
        {serial_script,
         {key},
         {to_string(count), to_string(format.period_seconds), to_string(format.utc_offset_seconds),
          to_string(format.per_period()), to_string(format.periods_to_borrow())}},
        [key, done = std::move(done)](const Result<Reply>& reply) {
          done(to_allotment(reply, key));
        });
  };
}

}  // namespace leafd::redis
