#pragma once

#include "base/error.h"
#include "http/handler.h"

namespace leafd::api {

// Errors go out as application/problem+json (RFC 9457).
void reply_with(const Error& error, http::Exchange& exchange);
void reply_with_problem(int status, std::string_view code, std::string_view detail,
                        http::Exchange& exchange,
                        std::string_view allowed_methods = "GET, HEAD, POST");

}  // namespace leafd::api
