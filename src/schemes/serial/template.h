#pragma once

#include <cctz/civil_time.h>

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

namespace leafd::serial {

// The characters of which a series' name may consist, and how many it may have.
inline constexpr std::string_view series_characters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.";
inline constexpr std::size_t longest_series = 40;

// The text of a format's serials, such as {series}/{yy}-{end_yy}/{n:5}. It knows nothing of
// periods.
class Template {
 public:
  enum class Field { literal, series, yyyy, yy, mm, dd, end_yyyy, end_yy, hhmmss, counter };

  // What the fields of one serial stand for.
  struct Values {
    std::string_view series;
    cctz::civil_second time;    // For the month, the day and the time of day.
    std::int64_t year = 0;      // A fiscal year is called by the year in which it began.
    std::int64_t end_year = 0;  // The year in which that ends.
    std::int64_t counter = 0;
  };

  // It fails unless the series and the counter can be told apart in every text.
  static Result<Template> parse(std::string_view source);

  bool has(Field field) const;
  int width() const { return width_; }  // The counter has at least this many digits.

  void append(const Values& values, std::string& text) const;
  // The number that stands where a serial of this series has its counter, if one does.
  std::optional<std::int64_t> counter_in(std::string_view text, std::string_view series) const;

  // Whether some text fits both templates. A counter that grows may be longer than its width.
  static bool may_overlap(const Template& first, bool first_grows, const Template& second,
                          bool second_grows);

 private:
  struct Piece {
    Field field;
    std::string text{};
  };
  // One character of a text, or if it repeats, any number of them.
  struct Place {
    std::string_view characters;
    bool repeats = false;
  };

  Status add_field(std::string_view name);
  Status check_separation() const;
  std::vector<Place> places(bool grows) const;

  std::vector<Piece> pieces_;
  int width_ = 1;
};

}  // namespace leafd::serial
