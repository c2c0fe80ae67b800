#pragma once

#include <cctz/time_zone.h>

#include <array>
#include <map>
#include <memory>
#include <string>

#include "base/wait_queue.h"
#include "schemes/scheme.h"
#include "schemes/serial/template.h"

namespace leafd::serial {

// How often a serial's counter starts again.
enum class Period { second, day, month, year, endless };

// As the settings write them, in the order above.
inline constexpr std::array<std::pair<std::string_view, Period>, 5> period_names{
    {{"second", Period::second},
     {"day", Period::day},
     {"month", Period::month},
     {"year", Period::year},
     {"never", Period::endless}}};

inline constexpr int widest_counter = 9;
inline constexpr std::int64_t highest_counter = 999'999'999;

// Until it is written as text, a serial is a single number, in one of two forms. These numbers are
// stored, and must not change.
//
// A name with one counter has period * 10^width + counter. Seconds, days and months are numbered
// from 0 at the start of 1970, a year has its usual number, and the endless period is 0.
//
// A name with a counter for each series and period has the form below, which lets the counter grow.
// The day is that of the document, if the text shows more of it than its period, and otherwise 0.
struct WideNumber {
  static constexpr std::int64_t base = 1'000'000'000'000'000'000;
  static constexpr std::int64_t per_period = 100'000'000'000'000;
  static constexpr std::int64_t per_count = 100'000;

  static WideNumber of(std::int64_t serial) {
    return {(serial - base) / per_period, serial % per_period / per_count, serial % per_count};
  }
  std::int64_t serial() const { return base + period * per_period + counter * per_count + day; }

  std::int64_t period = 0;
  std::int64_t counter = 0;
  std::int64_t day = 0;
};

// The format of one name's serials.
struct Format {
  std::string template_text;  // If it is empty, the text is the prefix, the period and the counter.
  std::string prefix;
  Period period = Period::second;
  int width = 4;
  int first_month = 1;  // Of a year, which may be a fiscal one.
  int first_day = 1;
  std::int64_t start = 1;
  std::int64_t backdate_days = 0;
  std::int64_t utc_offset_seconds = 0;
  std::optional<cctz::time_zone> time_zone;  // If set, it takes the place of the offset.
  bool is_in_db = false;                     // Otherwise Redis keeps the counter.
  bool is_keyed = false;
  bool allows_overlap = false;  // Another name may issue the same texts.
  // One for each series and period. Otherwise the name has one, which never returns to a period.
  bool has_many_counters = false;

  std::string_view period_name() const {
    return period_names.at(static_cast<std::size_t>(period)).first;
  }
  std::string source() const;  // The template, also of a format that is given by its prefix.
  Template pattern() const { return Template::parse(source()).value(); }
  bool has_series() const { return pattern().has(Template::Field::series); }
  // Whether a serial's text shows more of its date than its period.
  bool shows_date() const;
  // Whether a prefix and a width may give the same texts, so that the name may have begun with
  // those.
  bool fits_one_counter() const;

  // These three are for a name with one counter.
  std::int64_t radix() const;
  std::int64_t per_period() const { return radix() - 1; }
  // How many periods serials may run ahead of the clock. This must not become a setting: after a
  // loss of data, serials resume above whatever any node, of any release, may have borrowed.
  std::int64_t periods_to_borrow() const { return period == Period::second && !is_in_db ? 3 : 0; }

  // Between the numbers of periods, the numbers of days, and times in Unix seconds.
  std::int64_t period_at(std::int64_t time) const;
  std::int64_t start_of(std::int64_t number) const;
  std::int64_t day_at(std::int64_t time) const;
  std::int64_t period_of_day(std::int64_t day) const;

  // Fails unless a new serial may be dated `day` on the day `today`.
  Status check_date(std::int64_t day, std::int64_t today) const;

  // Whether a number that the guard knows is the total of a name with many counters. Such a total
  // counts on from WideNumber::base, so that no restore can make it pass for a serial.
  bool is_total(std::int64_t number) const {
    return period != Period::second && number >= WideNumber::base;
  }

  // These write a serial in either form.
  IdWriter writer(std::string series = "") const;
  std::string to_text(std::int64_t serial, const std::string& series = "") const;
  // The reverse, in the format's own form, for a serial that is dated `last_day` or earlier. The
  // counter may be 0.
  std::optional<std::int64_t> parse(std::string_view text, const std::string& series,
                                    std::int64_t last_day) const;

  bool operator==(const Format&) const = default;
};
using FormatPointer = std::shared_ptr<const Format>;
using Formats = std::map<std::string, Format, std::less<>>;  // By name.

// Fails unless every serial of the format has a text of its own.
Status check_format(const Format& format);

// Reads YYYY-MM-DD as the number of a day.
std::optional<std::int64_t> parse_day(std::string_view text);

// Whether a serial of the one format could be written like a serial of the other.
bool may_overlap(const Format& first, const Format& second);
inline constexpr const char* overlap_remedy =
    "give it another prefix or template; or, if that is meant, set allow_overlap in its format";

// Serials never return to an earlier period, so one that was issued under a wrong date would hold
// all later ones there. No serial is issued while the store's clock and the node's differ by more
// than this. lua/history.lua has the same limit.
inline constexpr Duration largest_clock_difference = 5min;
Error clocks_differ(std::int64_t store_lead_ms);

Error serials_off();
Error format_has_changed();

// The error for a counter that is full until its period ends.
Error used_up(std::string_view name, const Format& format);
std::string_view remedy_for_shortage(const Format& format);

// The `serial.*` settings.
struct Options {
  Format usual;
  Formats formats;
  WaitLimits wait;
  Duration refresh = 5s;

  // With Redis, any name is served, in the usual format unless it has its own.
  const Format& format_of(std::string_view name) const;
  bool uses_db() const;
};

}  // namespace leafd::serial
