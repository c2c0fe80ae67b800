#pragma once

#include <string>

#include "base/clock.h"
#include "base/error.h"

namespace leafd::http {

struct Fetched {
  int status = 0;
  std::string body;
};

// Sends one GET request for `route` under the http:// URL `base_url`, and blocks until the reply
// arrives. The operator's commands use it. If `token` is empty, no Authorization header is sent.
Result<Fetched> fetch(std::string_view base_url, std::string_view route, const std::string& token,
                      Duration timeout);

}  // namespace leafd::http
