#pragma once

#include <ctime>
#include <string>

#include "http/request_reader.h"

namespace leafd::http {

std::string_view reason_phrase(int status);

// Serialises replies as HTTP/1.1. Each Loop owns one, and uses it only on its own thread.
class ReplyWriter {
 public:
  // Formatting the date is slow, so the loop does it once per tick instead of once per reply.
  void set_date(std::time_t now);

  void append(const Reply& reply, ReplyStyle style, std::string& output) const;

 private:
  std::string date_line_;
  std::string ok_lines_;  // The status line of a 200, and the date.
};

}  // namespace leafd::http
