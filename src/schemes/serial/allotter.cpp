#include "schemes/serial/allotter.h"

#include "base/text.h"

namespace leafd::serial {
namespace {

Ids serials_of(Allotment next, const Format& format, std::int64_t count) {
  Ids ids;
  for (; count > 0; ++next.period, next.used = 0) {
    const std::int64_t taken = std::min(count, format.per_period() - next.used);
    ids.push_back({.first = next.period * format.radix() + next.used + 1, .count = taken});
    count -= taken;
  }
  return ids;
}

Error unavailable_error(const std::string& name, const Format& format, const Allotment& refusal) {
  if (refusal.cause == Allotment::Cause::restart)
    return {ErrorCode::store_unavailable, "Redis has only just started; retry"};
  if (format.period != Period::second) return used_up(name, format);
  if (refusal.cause == Allotment::Cause::clock_behind) {
    return {ErrorCode::clock_behind,
            "Redis's clock is {} ms behind the serials that may have been issued; set "
            "it right, or wait",
            refusal.wait / 1ms};
  }
  return {ErrorCode::overloaded,
          "serial {} is as far ahead of the clock as it may be; retry, or raise its "
          "width in serial.formats",
          in_quotes(name)};
}

}  // namespace

void Allotter::draw(std::string_view name, std::int64_t count, const Completion<Ids>& done) {
  const Request request{std::string(name), count, Clock::now() + options_.wait.longest, done};
  if (!store_.worker.try_post([this, request] { ask(request); }, options_.wait.most_waiting))
    done(too_many_waiting());
}

void Allotter::ask(const Request& request) {
  const Format& format = options_.format_of(request.name);
  store_.take(request.name, format, request.count, [this, &format, request](Result<Allotment> got) {
    if (!got) return request.done(got.error());
    if (got->wait <= 0ms) return request.done(serials_of(*got, format, request.count));
    const Time retry = Clock::now() + got->wait;
    if (retry > request.deadline)
      return request.done(unavailable_error(request.name, format, *got));
    store_.worker.post_at(retry, [this, request] { ask(request); });
  });
}

}  // namespace leafd::serial
