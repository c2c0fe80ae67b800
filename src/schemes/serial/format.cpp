#include "schemes/serial/format.h"

#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"

namespace leafd::serial {
namespace {

// What follows the prefix, for each kind of period.
constexpr std::array date_templates{"{yyyy}{mm}{dd}{hhmmss}", "{yyyy}{mm}{dd}", "{yyyy}{mm}",
                                    "{yyyy}", ""};

// The endless period is taken to last from 1970 until 2200, which Redis's Lua can still count to.
constexpr std::int64_t endless_years = 230;

cctz::civil_second local_start(const Format& format, std::int64_t number) {
  if (format.period == Period::second) return cctz::civil_second() + number;
  if (format.period == Period::day) return cctz::civil_day() + number;
  if (format.period == Period::month) return cctz::civil_month() + number;
  if (format.period == Period::year)
    return cctz::civil_day(number, format.first_month, format.first_day);
  return cctz::civil_year() + number * endless_years;
}

std::int64_t number_of(const Format& format, const cctz::civil_second& local) {
  if (format.period == Period::second) return local - cctz::civil_second();
  if (format.period == Period::day) return cctz::civil_day(local) - cctz::civil_day();
  if (format.period == Period::month) return cctz::civil_month(local) - cctz::civil_month();
  if (format.period == Period::year)
    return local.year() - (local < local_start(format, local.year()) ? 1 : 0);
  return (cctz::civil_year(local) - cctz::civil_year()) / endless_years;
}

Template::Values values_of(const Format& format, std::int64_t serial) {
  const bool is_wide = format.period != Period::second && serial >= WideNumber::base;
  const WideNumber number = is_wide ? WideNumber::of(serial)
                                    : WideNumber{serial / format.radix(), serial % format.radix()};
  const cctz::civil_second time =
      number.day > 0 ? cctz::civil_day() + number.day : local_start(format, number.period);
  return {.series = {},
          .time = time,
          .year = format.period == Period::year ? number.period : time.year(),
          .end_year = (local_start(format, number.period + 1) - 1).year(),
          .counter = number.counter};
}

// Only for the period `second`, whose text ends in the time and the counter.
std::int64_t seconds_shown(std::string_view text, int width) {
  const std::size_t end = text.size() - width;
  const std::int64_t time = parse_integer(text.substr(end - 6, 6)).value_or(0);
  return time / 10'000 * 3600 + time / 100 % 100 * 60 + time % 100;
}

}  // namespace

std::string Format::source() const {
  if (!template_text.empty()) return template_text;
  return fmt::format("{}{}{{n:{}}}",
                     boost::replace_all_copy(boost::replace_all_copy(prefix, "{", "{{"), "}", "}}"),
                     date_templates.at(static_cast<std::size_t>(period)), width);
}

bool Format::fits_one_counter() const {
  const std::string ending = fmt::format(
      "{}{{n:{}}}", date_templates.at(static_cast<std::size_t>(period)), pattern().width());
  // A name that came from Redis may write the same year with other fields.
  std::string text = source();
  for (const char* year : {"{end_yyyy}", "20{yy}", "20{end_yy}"})
    boost::replace_all(text, year, "{yyyy}");
  return !has_series() && !shows_date() && text.ends_with(ending);
}

bool Format::shows_date() const {
  using enum Template::Field;
  const Template shown = pattern();
  return (period > Period::day && shown.has(dd)) || (period > Period::month && shown.has(mm)) ||
         (period > Period::year && (shown.has(yyyy) || shown.has(yy)));
}

std::int64_t Format::radix() const {
  std::int64_t radix = 1;
  for (int i = 0; i < width; ++i) radix *= 10;
  return radix;
}

std::int64_t Format::period_at(std::int64_t time) const {
  if (!time_zone) return number_of(*this, cctz::civil_second() + time + utc_offset_seconds);
  const cctz::time_point<cctz::seconds> instant{cctz::seconds(time)};
  const std::int64_t number = number_of(*this, cctz::convert(instant, *time_zone));
  // If a zone sets its clocks back across midnight, the day that has begun goes on.
  return time >= start_of(number + 1) ? number + 1 : number;
}

std::int64_t Format::start_of(std::int64_t number) const {
  const cctz::civil_second local = local_start(*this, number);
  if (!time_zone) return local - cctz::civil_second() - utc_offset_seconds;
  return cctz::convert(local, *time_zone).time_since_epoch().count();
}

std::int64_t Format::day_at(std::int64_t time) const {
  Format daily = *this;
  daily.period = Period::day;
  return daily.period_at(time);
}

std::int64_t Format::period_of_day(std::int64_t day) const {
  return number_of(*this, cctz::civil_day() + day);
}

Status Format::check_date(std::int64_t day, std::int64_t today) const {
  const cctz::civil_day date = cctz::civil_day() + day;
  if (day > today) return bad_request("date lies in the future, in the format's time zone");
  if (today - day > backdate_days) {
    return bad_request("date lies {} days back, and the format's backdate_days is {}", today - day,
                       backdate_days);
  }
  // Two digits tell years apart for only one century.
  const std::int64_t year = period == Period::year ? period_of_day(day) : date.year();
  if (year >= 2000 && year < 2100) return {};
  return bad_request("the year of a serial must be from 2000 to 2099");
}

IdWriter Format::writer(std::string series) const {
  return [format = *this, text = pattern(), series = std::move(series)](std::int64_t serial,
                                                                        std::string& reply) {
    Template::Values values = values_of(format, serial);
    values.series = series;
    text.append(values, reply);
  };
}

std::string Format::to_text(std::int64_t serial, const std::string& series) const {
  std::string text;
  writer(series)(serial, text);
  return text;
}

// Trying every day takes a few milliseconds, and needs no second account of what the fields mean.
std::optional<std::int64_t> Format::parse(std::string_view text, const std::string& series,
                                          std::int64_t last_day) const {
  const std::int64_t counter = pattern().counter_in(text, series).value_or(-1);
  if (counter < 0 || counter > (has_many_counters ? highest_counter : per_period())) return {};
  const IdWriter write = writer(series);
  const bool has_day = shows_date();
  for (std::int64_t day = last_day; day > 0; --day) {
    const std::int64_t number =
        period_of_day(day) + (period == Period::second ? seconds_shown(text, width) : 0);
    const std::int64_t serial = has_many_counters
                                    ? WideNumber{number, counter, has_day ? day : 0}.serial()
                                    : number * radix() + counter;
    std::string written;
    write(serial, written);
    if (written == text) return serial;
  }
  return {};
}

Status check_format(const Format& format) {
  using enum Template::Field;
  const Template text = TRY(Template::parse(format.source()));
  const Period period = format.period;
  if (!format.has_many_counters) return {};
  if (period == Period::second || text.has(hhmmss))
    return bad_setting("a template, start and backdate_days need a period of a day or longer");
  const bool has_end = text.has(end_yyyy) || text.has(end_yy);
  if (period != Period::year && (has_end || format.first_month > 1 || format.first_day > 1))
    return bad_setting("year_starts, {end_yyyy} and {end_yy} need the period year");
  const bool shows_period = (period > Period::year || text.has(yyyy) || text.has(yy) || has_end) &&
                            (period > Period::month || text.has(mm)) &&
                            (period > Period::day || text.has(dd));
  if (shows_period) return {};
  return bad_setting(
      "the template leaves out its period, so each {} would repeat the texts of the last; it needs "
      "{}",
      format.period_name(), date_templates.at(static_cast<std::size_t>(period)));
}

std::optional<std::int64_t> parse_day(std::string_view text) {
  if (text.size() != std::size("YYYY-MM-DD") - 1) return {};
  const auto field = [&](std::size_t at, std::size_t size) {
    return parse_integer(text.substr(at, size)).value_or(0);
  };
  const cctz::civil_day date(field(0, 4), field(5, 2), field(8, 2));
  // A day that does not exist has been carried over into the next month.
  if (fmt::format("{:04}-{:02}-{:02}", date.year(), date.month(), date.day()) != text) return {};
  return date - cctz::civil_day();
}

bool may_overlap(const Format& first, const Format& second) {
  return Template::may_overlap(first.pattern(), first.has_many_counters, second.pattern(),
                               second.has_many_counters);
}

Error clocks_differ(std::int64_t store_lead_ms) {
  return {ErrorCode::clock_behind,
          "the store's clock is {} s {} this node's, so a serial could get a wrong date; set the "
          "wrong clock right",
          std::abs(store_lead_ms) / 1000, store_lead_ms > 0 ? "ahead of" : "behind"};
}

Error serials_off() {
  return {ErrorCode::disabled,
          "serials are off; give serial.formats one whose store is db, or set redis"};
}

Error format_has_changed() {
  return {ErrorCode::store_unavailable, "the serial's format has just changed; retry"};
}

Error used_up(std::string_view name, const Format& format) {
  const std::string when = format.period == Period::day ? " today"
                           : format.period == Period::endless
                               ? ""
                               : fmt::format(" this {}", format.period_name());
  return {format.period == Period::second ? ErrorCode::overloaded : ErrorCode::exhausted,
          "serial {} has too few numbers left{}; {}", in_quotes(name), when,
          remedy_for_shortage(format)};
}

std::string_view remedy_for_shortage(const Format& format) {
  if (!format.is_in_db) return "raise its width in serial.formats";
  return format.has_many_counters || format.period == Period::second
             ? "move to a new name"
             : "give its format the equal template in place of prefix and width, and the counter "
               "can grow";
}

const Format& Options::format_of(std::string_view name) const {
  const auto found = formats.find(name);
  return found == formats.end() ? usual : found->second;
}

bool Options::uses_db() const {
  return std::ranges::any_of(formats, [](const auto& entry) { return entry.second.is_in_db; });
}

}  // namespace leafd::serial
