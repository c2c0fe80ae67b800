#pragma once

#include "schemes/serial/format.h"

namespace leafd::serial {

// What a caller asks of one name.
struct Request {
  std::int64_t count = 1;  // With 0, it only asks whether the database has the name's format.
  std::string key{};
  std::string series{};
  std::optional<std::int64_t> day{};  // The document's date, if it is not today.
  Time arrived = long_ago;
  std::int64_t ticket = 0;  // It rises with each request that a batcher queues.

  bool needs_database() const { return !key.empty() || !series.empty() || day; }
};

// Reads `key`, `series` and `date`, whatever the format.
Result<Request> read_request(std::string_view query);

Status check_series_name(std::string_view series);

// Fails unless the format can honour all that the request asks for.
Status check_request(const Request& request, std::string_view name, const Format& format);

}  // namespace leafd::serial
