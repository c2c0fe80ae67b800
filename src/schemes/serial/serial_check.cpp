#include "schemes/serial/serial_check.h"

#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"

namespace leafd::serial {
namespace {

// It names a number only if no node can know a higher one, because that number will be pasted.
Error stopped_serial(const std::string& name, const Format& format,
                     std::optional<std::int64_t> highest) {
  if (format.has_many_counters) return stopped_series(name, format.has_series() ? "SERIES" : "", 0);
  if (format.period == Period::second && !format.is_keyed)
    return {ErrorCode::store_unavailable, "the database may have lost serials of this second"};
  const std::string lost = fmt::format(
      "serial {} is stopped, because the database may have lost commits", in_quotes(name));
  if (!highest || *highest == 0) {
    return {ErrorCode::store_behind,
            "{}, and no node is sure to know the highest that was issued. Find that in your own "
            "records, and run `{}`; or put --nothing-lost in place of --after",
            lost, resume_command(name)};
  }
  return {ErrorCode::store_behind,
          "{}. Every node has reported, and the highest known is {}. Check that against your own "
          "records, and run `{}` with the highest that was issued",
          lost, format.to_text(*highest), resume_command(name)};
}

}  // namespace

SerialCheck check_serial(const std::string& name, const Format& format, const CounterRow& counter,
                         const Reading& reading, const guard::Mark& mark,
                         const guard::Standing& standing) {
  const guard::Stamp& stamp = reading.stamp;
  const guard::Origin& origin = standing.origin;
  const Status access = guard::check_access(stamp, standing);
  if (!access && is_outage(access.error())) return {.access = access};
  if (mark.is_foreign && counter.last < mark.highest) {
    return {
        .access = Error{
            ErrorCode::store_behind,
            "this node has issued serial {}{} from a database on other hosts. If this is "
            "the same system, run `{}` with the highest that was issued. If not, give this node "
            "a new state directory",
            in_quotes(name),
            format.is_total(mark.highest) ? "" : " up to " + format.to_text(mark.highest),
            resume_command(name, format)}};
  }
  if (access && guard::is_behind(counter.last, stamp, mark))
    return {.is_behind = true, .access = stopped_serial(name, format, std::nullopt)};

  const std::int64_t known = std::max(counter.last, stamp.highest);
  const std::int64_t epoch = access ? stamp.stopped_for : origin.epoch;
  // Any of its periods may have lost serials, and a later document can be dated back into it.
  if (format.has_many_counters || format.is_total(known)) {
    if (counter.last == known && epoch <= stamp.settled_for) return {};
    return {.access = stopped_series(name, format.has_series() ? "SERIES" : "",
                                     count_missing(counter, stamp))};
  }

  // The latest period from which serials may have been lost. An epoch is a time in microseconds.
  std::int64_t lost_in = counter.lost_in;
  if (counter.last < known) lost_in = std::max(lost_in, known / format.radix());
  if (epoch > stamp.settled_for)
    lost_in = std::max(lost_in, current_period(format, epoch / 1000, known));
  if (lost_in == no_loss) return {};

  // A lost key would get a second serial, so keyed formats always wait for the operator.
  if (!format.is_keyed && current_period(format, reading.unix_ms, known) > lost_in)
    return {.has_outlasted_loss = true};
  const bool is_known = access && counter.lost_in == no_loss &&
                        (!stamp.is_stopped() || origin.serials_reported_for == stamp.stopped_for);
  return {.access = stopped_serial(name, format, is_known ? std::optional(known) : std::nullopt)};
}

std::int64_t count_missing(const CounterRow& counter, const guard::Stamp& stamp) {
  return counter.missing +
         std::max<std::int64_t>(stamp.highest - std::max(counter.last, WideNumber::base), 0);
}

std::int64_t current_period(const Format& format, std::int64_t unix_ms, std::int64_t last) {
  return std::max(format.period_at(unix_ms / 1000), last / format.radix());
}

std::int64_t floor_of(const Format& format, const CounterRow& row, std::int64_t period) {
  const std::int64_t carried = row.carried_over % format.radix();
  return carried > 0 && row.carried_over / format.radix() == period ? carried : format.start - 1;
}

std::string resume_command(const std::string& name, std::string_view series) {
  return fmt::format("leafd serial resume '{}'{}{} --after SERIAL",
                     boost::replace_all_copy(name, "'", R"('\'')"),
                     series.empty() ? "" : " --series=", series);
}

std::string resume_command(const std::string& name, const Format& format) {
  return resume_command(name, format.has_series() ? "SERIES" : "");
}

Error stopped_series(const std::string& name, std::string_view series, std::int64_t missing) {
  return {ErrorCode::store_behind,
          "serial {} is stopped, because the database may have lost commits{}. Find the highest of "
          "each period in your own records, and run `{}`, with one --after for each{}",
          in_quotes(name),
          missing > 0 ? fmt::format("; it lacks at least {} serials", missing) : "",
          resume_command(name, series),
          series.empty() ? "; or put --nothing-lost in their place"
                         : ". Then run it with only --nothing-lost for all the other series"};
}

Error other_format(const std::string& name, std::string_view recorded, const Format& own) {
  if (recorded == redis_fingerprint) {
    return {ErrorCode::store_behind,
            "serial {} has been kept in Redis. To move it to db, stop drawing it on all nodes, and "
            "run `{}` with the highest that was issued",
            in_quotes(name), resume_command(name)};
  }
  return {ErrorCode::layout_mismatch,
          "serial {} is recorded with the format ({}), and this node has ({}). Give all nodes the "
          "recorded format, or use a new name",
          in_quotes(name), recorded, fingerprint_of(own)};
}

}  // namespace leafd::serial
