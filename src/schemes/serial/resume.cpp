// The part of SerialCounter that only the commands use.

#include <thread>

#include "base/backoff.h"
#include "base/text.h"
#include "schemes/serial/counter.h"
#include "schemes/serial/serial_check.h"

namespace leafd::serial {
namespace {

Error unknown_loss(const std::string& name, const Format& format) {
  return {ErrorCode::store_behind,
          "the database has gone back to before serial {} had issued in its present format, so the "
          "number of lost serials is unknown; run `{}` with the highest that was issued",
          in_quotes(name), resume_command(name, format)};
}

}  // namespace

Result<std::vector<SeriesLine>> SerialCounter::describe() {
  const Reading reading = TRY(read({}));
  if (!format_.has_many_counters) return {};
  const SeriesRows rows = TRY(context_.tables->read_series(name_, {}, {}));
  const std::int64_t first_open =
      format_.period_of_day(format_.day_at(reading.unix_ms / 1000) - format_.backdate_days);
  std::vector<SeriesLine> lines;
  for (auto counter = rows.counters.begin(); counter != rows.counters.end(); ++counter) {
    const auto& [series, period] = counter->first;
    const auto next = std::next(counter);
    if (period < first_open && next != rows.counters.end() && next->first.first == series) continue;
    // A counter does not know the date of its last serial.
    lines.push_back({series,
                     format_.shows_date()
                         ? fmt::format("number {}", counter->second)
                         : format_.to_text(WideNumber{period, counter->second}.serial(), series),
                     rows.is_stopped(series, reading.row().lost_in)});
  }
  return lines;
}

// Raises the counters to the `serials` of one series, and returns by how much.
Result<std::int64_t> SerialCounter::raise_counters(const Reading& reading,
                                                   const std::string& series,
                                                   std::span<const std::int64_t> serials) {
  std::set<SeriesPeriod> periods;
  for (const std::int64_t serial : serials) periods.emplace(series, WideNumber::of(serial).period);
  if (periods.empty()) return 0;
  SeriesRows rows = TRY(context_.tables->read_series(name_, {}, periods));
  std::int64_t gain = 0;
  for (const std::int64_t serial : serials) {
    const WideNumber number = WideNumber::of(serial);
    const auto [counter, is_new] = rows.counters.try_emplace(
        {series, number.period}, floor_of(format_, reading.row(), number.period));
    std::int64_t& last = counter->second;
    // The counter would skip to `start`. Going on below it could repeat an earlier system's texts.
    if (is_new && last == format_.start - 1 && number.counter > 0 && number.counter < last) {
      return bad_setting(
          "the last serial has the number {}, but the format starts at {}; if its start has been "
          "raised since that serial, run this command with the former one",
          number.counter, format_.start);
    }
    gain += std::max<std::int64_t>(number.counter - last, 0);
    last = std::max(last, number.counter);
  }
  TRY(context_.tables->raise_series(name_, rows));
  return gain;
}

Result<std::string> SerialCounter::resume(const Resumption& told, const guard::Origin& origin) {
  const Reading reading = TRY(read_for_resuming(told.last_issued.empty()));
  // The store may have gone back to before the name had many counters.
  format_.has_many_counters |=
      given_format_.has_many_counters || format_.is_total(reading.stamp.highest);
  if (told.series && !format_.has_series())
    return bad_setting("serial {} has no series", in_quotes(name_));
  if (told.series) TRY(check_series_name(*told.series));
  if (!told.series && !told.last_issued.empty() && format_.has_series())
    return bad_setting("--after needs --series, because each series has its own counter");
  const Reading bound = TRY(bind_for_resuming(told, reading));
  return format_.has_many_counters ? resume_many(told, bound, origin) : resume_one(told, origin);
}

// Gives the name's row its format, and stops the name if the row had another. It also binds the
// name if its counter is to rise. Returns a reading of that row.
Result<Reading> SerialCounter::bind_for_resuming(const Resumption& told, const Reading& reading) {
  const CounterRow found = reading.row();
  // A Redis that does not answer may have had the name.
  const Result<bool> is_from_redis = comes_from_redis(reading);
  CounterRow due{fingerprint_of(format_), found.last,
                 !is_from_redis || *is_from_redis ? left_in_redis : reading.unix_ms * 1000};
  TRY(check_overlap(found));
  const bool is_bound = reading.counter && !reading.is_unused;
  const bool must_bind = is_bound || !told.last_issued.empty() || reading.stamp.highest > 0;
  if (found.format == due.format && (is_bound || !must_bind)) return reading;
  const std::vector<std::int64_t> serials = TRY(parse_last_issued(told, reading));
  if (found.format == due.format) {
    due = found;
  } else if (format_.has_many_counters) {
    // Nothing knows where the earlier periods ended, in Redis or in the one counter that the name
    // had before the loss. So they must stay closed, and the operator must name the latest.
    const bool shows_loss = format_.is_total(reading.stamp.highest) || !serials.empty();
    const bool had_one_counter = reading.counter && format_.fits_one_counter() && shows_loss;
    if (had_one_counter || TRY(is_from_redis)) {
      if (serials.empty()) return unknown_loss(name_, format_);
      due.carried_over = WideNumber::of(std::ranges::max(serials)).period * format_.radix();
    }
  }
  TRY(must_bind ? bind(reading, due) : context_.tables->amend(name_, reading, due, {}));
  Reading bound = TRY(read({}));
  const CounterRow row = bound.row();
  TRY(check_overlap(row));
  const bool lacks_binding = bound.is_unused && (must_bind || bound.stamp.highest > 0);
  if (row.format != due.format || lacks_binding) return keeps_changing();
  return bound;
}

Result<bool> SerialCounter::comes_from_redis(const Reading& reading) {
  const CounterRow row = TRY(row_to_store(reading));
  return row.format == redis_fingerprint || row.lost_in == left_in_redis;
}

Result<Reading> SerialCounter::read_for_resuming(bool is_nothing_lost) {
  Reading reading = TRY(read({}));
  for (const Time deadline = Clock::now() + 5s; reading.answer.is_settling;) {
    if (Clock::now() > deadline) return keeps_changing();
    std::this_thread::sleep_for(50ms);
    reading = TRY(read({}));
  }
  const CounterRow found = reading.counter.value_or(CounterRow{fingerprint_});
  if (!reading.is_unused && found.format != fingerprint_ && found.format != redis_fingerprint)
    return other_format(name_, found.format, format_);
  // The database does not know how far Redis has got.
  if (is_nothing_lost && TRY(comes_from_redis(reading)))
    return other_format(name_, redis_fingerprint, format_);
  return reading;
}

Result<std::vector<std::int64_t>> SerialCounter::parse_last_issued(const Resumption& told,
                                                                   const Reading& reading) {
  const std::string series = told.series.value_or("");
  const std::int64_t now = reading.unix_ms / 1000;
  std::vector<std::int64_t> serials;
  for (const std::string& text : told.last_issued) {
    // A counter never goes down, so a mistyped date in the future could not be undone.
    if (const auto serial = format_.parse(trim(text), series, format_.day_at(now) + 1)) {
      serials.push_back(*serial);
      continue;
    }
    const std::int64_t period = format_.period_at(now);
    const std::int64_t example = format_.has_many_counters
                                     ? WideNumber{period, 1, format_.day_at(now)}.serial()
                                     : period * format_.radix() + 1;
    return bad_setting(
        "--after needs a serial of this format, such as {}, and not one from the future",
        format_.to_text(example, series));
  }
  return serials;
}

Result<std::string> SerialCounter::resume_one(const Resumption& told, const guard::Origin& origin) {
  Backoff backoff(100ms);
  int rounds = 0;
  for (const Time deadline = Clock::now() + 5s; Clock::now() < deadline; ++rounds) {
    // The second round only confirms the first one's write.
    if (rounds > 1) std::this_thread::sleep_for(backoff.next_delay());
    const Reading reading = TRY(read_for_resuming(told.last_issued.empty()));
    // A node has just given the name many counters, or has reported that it had them.
    if (format_.has_many_counters || format_.is_total(reading.stamp.highest))
      return resume(told, origin);
    const CounterRow found = reading.counter.value_or(CounterRow{fingerprint_});
    TRY(check_overlap(found));

    CounterRow due{fingerprint_, std::max(found.last, reading.stamp.highest)};
    const std::vector<std::int64_t> serials = TRY(parse_last_issued(told, reading));
    for (const std::int64_t serial : serials) due.last = std::max(due.last, serial);
    // A node has just reported serials, so the name must be bound after all.
    if (reading.is_unused && due.last > 0) return resume(told, origin);
    const guard::Stamp stamp = guard::stamp_for_resuming(reading.stamp, due.last, origin);
    if (reading.counter == due && merge(stamp, reading.stamp) == reading.stamp) {
      return fmt::format(
          "Serial {} goes on {}.", in_quotes(name_),
          due.last == 0 ? "from its first number" : "after " + format_.to_text(due.last));
    }
    TRY(context_.tables->amend(name_, reading, due, stamp));
  }
  return keeps_changing();
}

// The guard knows only the name's total. So the stop passes from its stamp to its row, where it
// holds each series until that has been resumed.
Result<std::string> SerialCounter::resume_many(const Resumption& told, const Reading& reading,
                                               const guard::Origin& origin) {
  const std::string series = told.series.value_or("");
  const guard::Stamp& stamp = reading.stamp;
  CounterRow due = reading.row();
  const std::vector<std::int64_t> serials = TRY(parse_last_issued(told, reading));
  if (due.lost_in == left_in_redis) {
    // An earlier command may have been cut short, after it named an earlier period.
    if (serials.empty()) return unknown_loss(name_, format_);
    const std::int64_t last_period = WideNumber::of(std::ranges::max(serials)).period;
    due.carried_over = std::max(due.carried_over, last_period * format_.radix());
    due.lost_in = reading.unix_ms * 1000;
  }
  if (due.last < stamp.highest || stamp.is_stopped() ||
      (origin.open && stamp.settled_for < origin.epoch))
    due.lost_in = std::max(reading.unix_ms * 1000, due.lost_in + 1);

  // A node knows a higher serial from when the name had one counter.
  if (!format_.is_total(stamp.highest) && stamp.highest > due.carried_over) {
    due.carried_over = stamp.highest;
    const WideNumber known{stamp.highest / format_.radix(), stamp.highest % format_.radix()};
    TRY(raise_counters(reading, "", std::array{known.serial()}));
  }
  // A name that was lost whole may have had one counter at first, whose serials no total includes.
  const bool shows_loss = format_.is_total(stamp.highest) || !serials.empty();
  if (due.last == 0 && format_.fits_one_counter() && shows_loss) {
    if (serials.empty()) return unknown_loss(name_, format_);
    const std::int64_t first_period = WideNumber::of(std::ranges::min(serials)).period;
    due.carried_over = std::max(due.carried_over, first_period * format_.radix());
  }
  const std::int64_t named = TRY(raise_counters(reading, series, serials));
  const std::int64_t missing = count_missing(due, stamp);
  due.last = std::max(due.last, stamp.highest);
  // The total must show these too, if they are lost again.
  if (named > missing) due.last = std::max(due.last, WideNumber::base) + named - missing;
  due.missing = std::max<std::int64_t>(missing - named - told.written_off, 0);
  if (!told.series && due.missing == 0) due.lost_in = no_loss;

  // The row must hold the stop before the stamp lets go of it.
  TRY(context_.tables->amend(name_, reading, due, std::nullopt));
  const Reading amended = TRY(read({}));
  const CounterRow row = amended.row();
  if (std::tie(row.format, row.lost_in, row.missing) !=
          std::tie(due.format, due.lost_in, due.missing) ||
      row.last < due.last)
    return keeps_changing();
  TRY(context_.tables->amend(name_, amended, row,
                             guard::stamp_for_resuming(stamp, due.last, origin)));

  if (due.lost_in == no_loss) return fmt::format("Serial {} goes on.", in_quotes(name_));
  if (!told.series) {
    return Error{
        ErrorCode::store_behind,
        "serial {0} stays stopped, because it lacks at least {1} serials. Name them with `{2}`; "
        "the database may have lost a whole series or period. If no caller has received them, "
        "add --write-off {1}",
        in_quotes(name_), due.missing, resume_command(name_, format_)};
  }
  TRY(context_.tables->raise_series(name_, {.resumed_after = {{series, due.lost_in}}}));
  return fmt::format(
      "Series {} of serial {} goes on. {} Resume each other series that has lost serials, and then "
      "the rest with --nothing-lost and no --series.",
      series, in_quotes(name_),
      due.missing > 0 ? fmt::format("The database still lacks at least {} serials.", due.missing)
                      : "No further serial is known to be lost.");
}

}  // namespace leafd::serial
