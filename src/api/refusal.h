#pragma once

#include "api/problems.h"
#include "http/handler.h"
#include "node/catalog.h"
#include "settings/tokens.h"

namespace leafd::api {

// Errors go out as application/problem+json (RFC 9457).
void reply_with(const Error& error, http::Exchange& exchange);
void reply_with_problem(int status, std::string_view code, std::string_view detail,
                        http::Exchange& exchange,
                        std::string_view allowed_methods = "GET, HEAD, POST");

// Returns the error as a caller with these rights may see it. Errors write every name, and every
// message from a store, with in_quotes(). So for a token that is limited to some tags, it leaves
// out whatever stands in quotes and is not one of the token's own names.
Error censored(Error error, const Rights& rights);

// The caller of one request to a scheme. Every such request ends in one of these two functions, so
// the record of problems needs no code in any scheme. A request that waits keeps a copy.
struct Caller {
  // Replies with the error, as far as `rights` allow the caller to see it.
  void refuse(std::string_view name, const Error& error, const Rights& rights = {}) const;
  void note_success(std::string_view name) const {
    problems.note_success({entry.kind.name, name, is_read_only});
  }

  http::Exchange& exchange;
  Problems& problems;
  const SchemeEntry& entry;
  bool is_read_only = false;
};

}  // namespace leafd::api
