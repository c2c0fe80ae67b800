#include <fmt/core.h>

#include "base/text.h"
#include "embedded.h"
#include "stores/redis/backend.h"

namespace leafd::redis {
namespace {

// Turns a refusal from lua/serial.lua into an error with the command that repairs the key. `cause`
// is "lost", "type", or the name of the field that is wrong.
Error serial_refusal(const std::string& cause, const std::string& key, const serial::Format& format,
                     std::int64_t period, const std::string& since) {
  const std::string quoted = in_quotes(key);
  const std::string fault =
      cause == "lost"   ? "Redis may have lost writes today, so this serial stops until tomorrow"
      : cause == "type" ? fmt::format("the Redis key {} is not a hash", quoted)
                        : fmt::format(
                              "the field {} of the Redis key {} is malformed, too high, or "
                              "below what was issued",
                              cause, quoted);
  // For per-second serials, the command marks `period` as used up, so that they resume after the
  // last second that could have been borrowed.
  std::string command =
      format.is_daily()
          ? fmt::format("HSET {} period {} used N resumed {}", quoted, period, since)
          : fmt::format("HSET {} period {} used {}", quoted, period, format.per_period());
  // DEL and HSET need a transaction, because a request between them would restart the serial at 1.
  if (cause == "type")
    command = fmt::format("MULTI, then DEL {}, then {}, then EXEC", quoted, command);
  return {ErrorCode::store_behind, "{}. To go on, {}run in redis-cli: {}", fault,
          format.is_daily() ? "take an N at or above today's highest counter, and " : "", command};
}

Result<serial::Allotment> to_allotment(const Result<Reply>& reply, const std::string& key,
                                       const serial::Format& format) {
  if (!reply) return reply.error();
  // The script checks what is stored, so these numbers are in range.
  const std::string& outcome = reply->at(0);
  const std::int64_t first = std::stoll(reply->at(1));
  const std::string& second = reply->at(2);
  if (outcome == "taken") return serial::Allotment{.period = first, .used = std::stoll(second)};
  if (outcome != "wait") return serial_refusal(outcome, key, format, first, second);
  using enum serial::Allotment::Cause;
  // The wait is at least 1 us, because a wait of zero means that serials were taken.
  return serial::Allotment{std::max<std::int64_t>(first, 1) * 1us, second == "clock" ? clock_behind
                                                                   : second == "restart" ? restart
                                                                                         : full};
}

void take_serials(Pipeline& pipeline, const std::string& name, const serial::Format& format,
                  std::int64_t count, Completion<serial::Allotment> done) {
  using std::to_string;
  const std::string key = pipeline.key(format.is_daily() ? "daily" : "serial", name);
  pipeline.submit(
      {embedded::serial_lua,
       {key},
       {to_string(count), to_string(format.period_seconds), to_string(format.utc_offset_seconds),
        to_string(format.per_period()), to_string(format.periods_to_borrow())}},
      [key, format, done = std::move(done)](const Result<Reply>& reply) {
        done(to_allotment(reply, key, format));
      });
}

}  // namespace

serial::Store serial_store(Pipeline& pipeline) {
  return {pipeline.worker(), std::bind_front(take_serials, std::ref(pipeline)), pipeline.health()};
}

}  // namespace leafd::redis
