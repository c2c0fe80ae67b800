#pragma once

#include <string>

#include "base/clock.h"
#include "base/error.h"

namespace leafd::http {

struct Fetched {
  int status = 0;
  std::string body;
};

// One GET of `route` under an http:// URL, for the operator's commands. It blocks. An empty
// `token` sends no Authorization header.
Result<Fetched> fetch(std::string_view base_url, std::string_view route, const std::string& token,
                      Duration timeout);

}  // namespace leafd::http
