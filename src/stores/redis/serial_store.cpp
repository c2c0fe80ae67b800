#include <fmt/core.h>

#include "base/text.h"
#include "embedded.h"
#include "stores/redis/backend.h"

namespace leafd::redis {
namespace {

// The kind of Redis key for each serial::Period, in its order.
constexpr std::array serial_key_kinds{"serial", "daily", "monthly", "yearly", "endless"};

std::string loss_of(const serial::Format& format) {
  if (format.period == serial::Period::day)
    return "Redis may have lost writes today, so this serial stops until tomorrow";
  if (format.period == serial::Period::endless) return "Redis may have lost writes";
  return fmt::format("Redis may have lost writes this {0}, so this serial stops until next {0}",
                     format.period_name());
}

// Turns a refusal from lua/serial.lua into an error with the command that repairs the key. `cause`
// is "lost", "type", or the name of the field that is wrong.
Error serial_refusal(const std::string& cause, const std::string& key, const serial::Format& format,
                     std::int64_t period, const std::string& since) {
  const std::string quoted = in_quotes(key);
  const std::string fault = cause == "lost" ? loss_of(format)
                            : cause == "type"
                                ? fmt::format("the Redis key {} is not a hash", quoted)
                                : fmt::format(
                                      "the field {} of the Redis key {} is malformed, too high, or "
                                      "below what was issued",
                                      cause, quoted);
  // For per-second serials, the command marks `period` as used up, so that they resume after the
  // last second that could have been borrowed.
  const bool needs_number = format.period != serial::Period::second;
  std::string command =
      needs_number ? fmt::format("HSET {} period {} used N resumed {}", quoted, period, since)
                   : fmt::format("HSET {} period {} used {}", quoted, period, format.per_period());
  // DEL and HSET need a transaction, because a request between them would restart the serial at 1.
  if (cause == "type")
    command = fmt::format("MULTI, then DEL {}, then {}, then EXEC", quoted, command);
  return {ErrorCode::store_behind, "{}. To go on, {}run in redis-cli: {}", fault,
          needs_number ? "take an N at or above this period's highest counter, and " : "", command};
}

// The serials start in `period` with the counter `used` + 1, and may go on in later periods.
Ids to_serials(const serial::Format& format, std::int64_t period, std::int64_t used,
               std::int64_t count) {
  Ids ids;
  for (; count > 0; count -= ids.back().count, ++period, used = 0)
    ids.push_back(
        {period * format.radix() + used + 1, std::min(count, format.per_period() - used)});
  return ids;
}

// `cause` is the script's reason for a wait.
Error wait_error(const serial::Batch& batch, std::string_view cause, Duration wait) {
  if (cause == "restart")
    return {ErrorCode::store_unavailable, "Redis has only just started; retry"};
  if (batch.format->period != serial::Period::second) return used_up(batch.name, *batch.format);
  if (cause == "clock") {
    return {ErrorCode::clock_behind,
            "Redis's clock is {} ms behind the serials that may have been issued; set it right, or "
            "wait",
            wait / 1ms};
  }
  return {ErrorCode::overloaded,
          "serial {} is as far ahead of the clock as it may be; retry, or raise its width in "
          "serial.formats",
          in_quotes(batch.name)};
}

// Runs lua/serial.lua once for each request, and all in one round trip.
class RedisSerials final : public serial::Store {
 public:
  RedisSerials(Pipeline& pipeline, guard::Guard* guard, Duration longest_wait)
      : pipeline_(pipeline), longest_wait_(longest_wait) {
    if (guard != nullptr) gate_.emplace(*guard);
  }

  std::size_t most_batches() const override { return 256; }
  Status health() const override { return pipeline_.health().status(); }

  void draw(std::span<serial::Batch> batches) override {
    std::vector<Attempt> attempts;
    std::vector<Call> calls;
    for (serial::Batch& batch : batches) {
      // The name has got its format while these requests waited, and Redis would repeat its
      // serials.
      if (batch.format->is_in_db) {
        std::ranges::fill(batch.outcomes, serial::format_has_changed());
        continue;
      }
      const Result<std::int64_t> lost_at_us = last_loss(*batch.format);
      if (lost_at_us.failed_with(ErrorCode::settling)) {
        batch.delay = lost_at_us.error();
      } else if (!lost_at_us) {
        std::ranges::fill(batch.outcomes, lost_at_us.error());
      }
      for (std::size_t i = 0; lost_at_us && i < batch.requests.size(); ++i)
        calls.push_back(call_for(attempts.emplace_back(Attempt{batch, i, *lost_at_us}), unix_us()));
    }
    if (calls.empty()) return;

    std::vector<Result<Reply>> replies = pipeline_.run_all(calls);
    for (std::size_t i = 0; i < replies.size(); ++i) {
      Result<Reply>& reply = replies[i];
      while (reply && reply->at(0) == "other period")
        reply = pipeline_.run_all({call_for(attempts[i], std::stoll(reply->at(1)))}).front();
      attempts[i].batch.outcomes[attempts[i].request] =
          reply ? outcome_of(attempts[i], *reply) : reply.error();
    }
  }

 private:
  struct Attempt {
    serial::Batch& batch;
    std::size_t request;
    std::int64_t lost_at_us;
  };

  // Returns when the guard last found that serials may have been lost, or 0. It fails with
  // `settling` while a break waits for reports.
  Result<std::int64_t> last_loss(const serial::Format& format) {
    // Serials by the second follow the clock, as tags with a clock floor do, and never stop.
    if (!gate_ || format.period == serial::Period::second) return 0;
    // A Redis that does not answer would cost each name a timeout of its own.
    TRY(health());
    const guard::StandingPointer standing = TRY(gate_->pass_connection(pipeline_.connections()));
    if (standing->access.failed_with(ErrorCode::store_unavailable))
      return Error{ErrorCode::settling, standing->access.error().detail};
    const guard::Origin& origin = standing->origin;
    return 1000 * (origin.open ? origin.open->opened_ms : origin.serials_lost_ms);
  }

  std::string key_of(const serial::Batch& batch) const {
    return pipeline_.key(serial_key_kinds.at(static_cast<std::size_t>(batch.format->period)),
                         batch.name);
  }

  // The script has no calendar, so it is told the start and the length of the period that includes
  // `time_us`. If Redis's clock is in another period, the script returns its time for another call.
  Call call_for(const Attempt& attempt, std::int64_t time_us) const {
    using std::to_string;
    const serial::Format& format = *attempt.batch.format;
    const std::int64_t period = format.period_at(time_us / 1'000'000);
    const std::int64_t start = format.start_of(period);
    const bool are_periods_equal = format.period <= serial::Period::day && !format.time_zone;
    return {embedded::serial_lua,
            {key_of(attempt.batch)},
            {to_string(attempt.batch.requests[attempt.request].count), to_string(period),
             to_string(start), to_string(format.start_of(period + 1) - start),
             are_periods_equal ? "1" : "0", to_string(format.per_period()),
             to_string(format.periods_to_borrow()), to_string(attempt.lost_at_us)}};
  }

  std::optional<Result<Ids>> outcome_of(const Attempt& attempt, const Reply& reply) const {
    serial::Batch& batch = attempt.batch;
    const std::string& kind = reply.at(0);
    const std::int64_t number = std::stoll(reply.at(1));  // The script has checked its range.
    if (kind == "clocks differ") return serial::clocks_differ(number / 1000);
    if (kind == "taken") {
      return to_serials(*batch.format, number, std::stoll(reply.at(2)),
                        batch.requests[attempt.request].count);
    }
    if (kind != "wait")
      return serial_refusal(kind, key_of(batch), *batch.format, number, reply.at(2));
    const Error cause = wait_error(batch, reply.at(2), number * 1us);
    if (number * 1us > longest_wait_) return cause;
    batch.delay = cause;
    return std::nullopt;
  }

  Pipeline& pipeline_;
  const Duration longest_wait_;
  std::optional<guard::Gate> gate_;
};

}  // namespace

serial::StorePointer serial_store(Pipeline& pipeline, guard::Guard* guard, Duration longest_wait) {
  return std::make_unique<RedisSerials>(pipeline, guard, longest_wait);
}

Result<bool> has_serial(const RedisUrl& url, const std::string& name) {
  Call call{"return {tostring(redis.call('EXISTS', unpack(KEYS, 2)))}", {}, {}};
  for (const char* kind : serial_key_kinds)
    call.keys.push_back(fmt::format("{}{}:{}", url.prefix, kind, name));
  return TRY(Session(url, Use::serials_and_locks).run(call)).at(0) != "0";
}

}  // namespace leafd::redis
