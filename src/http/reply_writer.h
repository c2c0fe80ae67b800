#pragma once

#include <ctime>
#include <string>

#include "http/request_reader.h"

namespace leafd::http {

std::string_view reason_phrase(int status);

// Turns replies into bytes. Not thread-safe.
class ReplyWriter {
 public:
  // Formatting the date is slow, so it is done apart from any request.
  void set_date(std::time_t now);

  void append(const Reply& reply, ReplyStyle style, std::string& output) const;

 private:
  std::string date_line_;
  std::string ok_lines_;  // The status line of a 200, and the date.
};

}  // namespace leafd::http
