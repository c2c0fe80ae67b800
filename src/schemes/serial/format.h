#pragma once

#include <cctz/time_zone.h>

#include <array>
#include <map>
#include <string>

#include "base/wait_queue.h"

namespace leafd::serial {

// How often a serial's counter starts again at 1.
enum class Period { second, day, month, year, endless };

// As the settings write them, in the order above.
inline constexpr std::array<std::pair<std::string_view, Period>, 5> period_names{
    {{"second", Period::second},
     {"day", Period::day},
     {"month", Period::month},
     {"year", Period::year},
     {"never", Period::endless}}};

inline constexpr int widest_counter = 9;

// The format of one name's serials: a prefix, the period's local time, and a counter from 1.
//
// Until append() writes it as text, a serial is a single number: period * radix() + counter.
// Seconds, days and months are numbered from 0 at the start of 1970, a year has its usual number,
// and the endless period is 0. These numbers are stored, and must not change.
struct Format {
  std::string prefix;
  Period period = Period::second;
  int width = 4;
  std::int64_t utc_offset_seconds = 0;
  std::optional<cctz::time_zone> time_zone;  // If set, it takes the place of the offset.
  bool is_in_db = false;                     // Otherwise Redis keeps the counter.
  bool is_keyed = false;
  bool allows_overlap = false;  // Another name may issue the same texts.

  std::string_view period_name() const {
    return period_names.at(static_cast<std::size_t>(period)).first;
  }
  std::int64_t radix() const;
  std::int64_t per_period() const { return radix() - 1; }
  // How many periods serials may run ahead of the clock. This must not become a setting: after a
  // loss of data, serials resume above whatever any node, of any release, may have borrowed.
  std::int64_t periods_to_borrow() const { return period == Period::second && !is_in_db ? 3 : 0; }

  // Between the number of a period and times in Unix seconds.
  std::int64_t period_at(std::int64_t time) const;
  std::int64_t start_of(std::int64_t number) const;

  void append(std::int64_t serial, std::string& text) const;
  std::string to_text(std::int64_t serial) const;
  // The reverse of to_text(). The counter may be 0.
  std::optional<std::int64_t> parse(std::string_view text) const;
};

// Whether a serial of the one format could be written like a serial of the other.
bool may_overlap(const Format& first, const Format& second);
inline constexpr const char* overlap_remedy =
    "give it another prefix; or, if that is meant, set allow_overlap in its format";

// A fingerprint is the text by which the database and the state directory record a name's format.
// It names the format's store, and differs for formats whose serials are stored differently.
inline constexpr std::string_view redis_fingerprint = "store=redis";
std::string fingerprint_of(const Format& format);
// The reverse, as far as it decides how serials look. There is none for a format on Redis.
std::optional<Format> parse_fingerprint(std::string_view fingerprint);

// Serials never return to an earlier period, so one that was issued under a wrong date would hold
// all later ones there. No serial is issued while the store's clock and the node's differ by more
// than this. lua/history.lua has the same limit.
inline constexpr Duration largest_clock_difference = 5min;
Error clocks_differ(std::int64_t store_lead_ms);

// The error for a counter that is full until its period ends.
Error used_up(std::string_view name, const Format& format);
std::string_view remedy_for_shortage(const Format& format);

// The `serial.*` settings.
struct Options {
  Format usual;
  std::map<std::string, Format, std::less<>> formats;
  WaitLimits wait;
  Duration refresh = 5s;

  // With Redis, any name is served, in the usual format unless it has its own.
  const Format& format_of(std::string_view name) const;
  bool uses_db() const;
};

}  // namespace leafd::serial
