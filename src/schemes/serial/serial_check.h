#pragma once

#include "guard/counter_rule.h"
#include "schemes/serial/tables.h"

// Puts one serial's counter to the guard's rule. A serial cannot skip, so where a tag would be
// lifted, it stops. These functions do no I/O.
namespace leafd::serial {

struct SerialCheck {
  bool is_behind = false;  // The mark shows a loss, so a break must be opened.
  // It was stopped, but a new period has begun, in which no serial can repeat.
  bool has_outlasted_loss = false;
  Status access{};  // The answer to callers.
};

// `mark` must have been read before `reading`.
SerialCheck check_serial(const std::string& name, const Format& format, const CounterRow& counter,
                         const Reading& reading, const guard::Mark& mark,
                         const guard::Standing& standing);

// How many serials a name's total shows beyond what its row has.
std::int64_t count_missing(const CounterRow& counter, const guard::Stamp& stamp);

// If the clock goes back, serials stay in the period of the `last` one.
std::int64_t current_period(const Format& format, std::int64_t unix_ms, std::int64_t last);

// The number before the first of a period, in a name with many counters.
std::int64_t floor_of(const Format& format, const CounterRow& row, std::int64_t period);

// For a format with series, `series` is one of them, or a word that stands for any.
std::string resume_command(const std::string& name, std::string_view series = "");
std::string resume_command(const std::string& name, const Format& format);

// The error for a series that waits for `leafd serial resume`.
Error stopped_series(const std::string& name, std::string_view series, std::int64_t missing);

// The error for a node whose format is not the `recorded` one.
Error other_format(const std::string& name, std::string_view recorded, const Format& own);

}  // namespace leafd::serial
