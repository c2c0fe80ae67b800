#include "schemes/serial/format.h"

#include "base/text.h"

namespace leafd::serial {
namespace {

// How many digits of YYYYMMDDhhmmss a serial shows, for each kind of period.
constexpr std::array<std::size_t, 5> date_digits{14, 8, 6, 4, 0};

// The endless period is taken to last from 1970 until 2200, which Redis's Lua can still count to.
constexpr std::int64_t endless_years = 230;

cctz::civil_second local_start(Period period, std::int64_t number) {
  if (period == Period::second) return cctz::civil_second() + number;
  if (period == Period::day) return cctz::civil_day() + number;
  if (period == Period::month) return cctz::civil_month() + number;
  if (period == Period::year) return cctz::civil_year(number);
  return cctz::civil_year() + number * endless_years;
}

std::int64_t number_of(Period period, const cctz::civil_second& local) {
  if (period == Period::second) return local - cctz::civil_second();
  if (period == Period::day) return cctz::civil_day(local) - cctz::civil_day();
  if (period == Period::month) return cctz::civil_month(local) - cctz::civil_month();
  if (period == Period::year) return local.year();
  return (cctz::civil_year(local) - cctz::civil_year()) / endless_years;
}

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

}  // namespace

std::int64_t Format::radix() const {
  std::int64_t radix = 1;
  for (int i = 0; i < width; ++i) radix *= 10;
  return radix;
}

std::int64_t Format::period_at(std::int64_t time) const {
  if (!time_zone) return number_of(period, cctz::civil_second() + time + utc_offset_seconds);
  const cctz::time_point<cctz::seconds> instant{cctz::seconds(time)};
  const std::int64_t number = number_of(period, cctz::convert(instant, *time_zone));
  // If a zone sets its clocks back across midnight, the day that has begun goes on.
  return time >= start_of(number + 1) ? number + 1 : number;
}

std::int64_t Format::start_of(std::int64_t number) const {
  const cctz::civil_second local = local_start(period, number);
  if (!time_zone) return local - cctz::civil_second() - utc_offset_seconds;
  return cctz::convert(local, *time_zone).time_since_epoch().count();
}

void Format::append(std::int64_t serial, std::string& text) const {
  const cctz::civil_second local = local_start(period, serial / radix());
  const std::string date =
      fmt::format("{:04}{:02}{:02}{:02}{:02}{:02}", local.year(), local.month(), local.day(),
                  local.hour(), local.minute(), local.second());
  fmt::format_to(std::back_inserter(text), "{}{:.{}}{:0{}}", prefix, date,
                 date_digits.at(static_cast<std::size_t>(period)), serial % radix(), width);
}

std::string Format::to_text(std::int64_t serial) const {
  std::string text;
  append(serial, text);
  return text;
}

std::optional<std::int64_t> Format::parse(std::string_view text) const {
  const std::size_t digits = date_digits.at(static_cast<std::size_t>(period));
  if (text.size() != prefix.size() + digits + width) return std::nullopt;
  std::string date = "19700101000000";
  date.replace(0, digits, text.substr(prefix.size(), digits));
  const auto field = [&](std::size_t at, std::size_t size) {
    return parse_integer(date.substr(at, size)).value_or(0);
  };
  const cctz::civil_second local(field(0, 4), field(4, 2), field(6, 2), field(8, 2), field(10, 2),
                                 field(12, 2));
  if (local.year() < 1970 || local.year() >= 1970 + endless_years) return std::nullopt;
  const std::int64_t counter = parse_integer(text.substr(prefix.size() + digits)).value_or(0);
  const std::int64_t serial = number_of(period, local) * radix() + counter;
  // Whatever was wrong with the prefix, the date or the counter shows as a difference here.
  return serial >= 0 && to_text(serial) == text ? std::optional(serial) : std::nullopt;
}

bool may_overlap(const Format& first, const Format& second) {
  // Any one serial shows a format's length, and which of its characters are digits.
  const std::string one = first.to_text(0);
  const std::string other = second.to_text(0);
  if (one.size() != other.size()) return false;
  for (std::size_t i = 0; i < one.size(); ++i) {
    const bool is_fixed = i < first.prefix.size() && i < second.prefix.size();
    const bool are_digits = is_digit(one[i]) && is_digit(other[i]);
    if (is_fixed ? one[i] != other[i] : !are_digits) return false;
  }
  return true;
}

std::string fingerprint_of(const Format& format) {
  if (!format.is_in_db) return std::string(redis_fingerprint);
  return fmt::format("store=db period={} width={} keyed={} prefix={}", format.period_name(),
                     format.width, format.is_keyed, in_quotes(format.prefix));
}

std::optional<Format> parse_fingerprint(std::string_view fingerprint) {
  // A prefix holds no quotes, and nothing else that would need escaping.
  const auto [fields, quoted_prefix] = cut(fingerprint, '"');
  std::map<std::string_view, std::string_view> values;
  for (const std::string_view field : split(fields, ' ')) values.insert(cut(field, '='));
  for (const auto& [period_name, period] : period_names) {
    if (period_name != values["period"]) continue;
    Format format;
    format.prefix = cut(quoted_prefix, '"').first;
    format.period = period;
    format.width = static_cast<int>(
        std::clamp<std::int64_t>(parse_integer(values["width"]).value_or(0), 1, widest_counter));
    return format;
  }
  return std::nullopt;
}

Error clocks_differ(std::int64_t store_lead_ms) {
  return {ErrorCode::clock_behind,
          "the store's clock is {} s {} this node's, so a serial could get a wrong date; set the "
          "wrong clock right",
          std::abs(store_lead_ms) / 1000, store_lead_ms > 0 ? "ahead of" : "behind"};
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
  return format.is_in_db ? "move to a new name with a greater width"
                         : "raise its width in serial.formats";
}

const Format& Options::format_of(std::string_view name) const {
  const auto found = formats.find(name);
  return found == formats.end() ? usual : found->second;
}

bool Options::uses_db() const {
  return std::ranges::any_of(formats, [](const auto& entry) { return entry.second.is_in_db; });
}

}  // namespace leafd::serial
