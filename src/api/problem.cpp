#include "api/problem.h"

#include <fmt/core.h>

#include "base/text.h"
#include "http/reply_writer.h"

namespace leafd::api {
namespace {

std::pair<int, std::string_view> status_and_code(ErrorCode code) {
  switch (code) {
    case ErrorCode::bad_request:
      return {400, "bad_request"};
    case ErrorCode::unauthorized:
      return {401, "unauthorized"};
    case ErrorCode::forbidden:
      return {403, "forbidden"};
    case ErrorCode::disabled:
      return {404, "disabled"};
    case ErrorCode::not_found:
      return {404, "not_found"};
    case ErrorCode::unknown_tag:
      return {404, "unknown_tag"};
    case ErrorCode::exhausted:
      return {409, "exhausted"};
    case ErrorCode::bad_tag_row:
      return {409, "bad_tag_row"};
    case ErrorCode::store_behind:
      return {409, "store_behind"};
    case ErrorCode::layout_mismatch:
      return {409, "layout_mismatch"};
    case ErrorCode::lock_held:
      return {409, "lock_held"};
    case ErrorCode::not_holder:
      return {409, "not_holder"};
    case ErrorCode::clock_behind:
      return {503, "clock_behind"};
    case ErrorCode::lease_lost:
      return {503, "lease_lost"};
    case ErrorCode::overloaded:
      return {503, "overloaded"};
    case ErrorCode::store_unavailable:
    case ErrorCode::not_primary:
    case ErrorCode::row_locked:
    case ErrorCode::misconfigured:
      break;
  }
  return {503, "store_unavailable"};
}

}  // namespace

void reply_with(const Error& error, http::Exchange& exchange) {
  const auto [status, code] = status_and_code(error.code);
  reply_with_problem(status, code, error.detail, exchange);
}

void reply_with_problem(int status, std::string_view code, std::string_view detail,
                        http::Exchange& exchange, std::string_view allowed_methods) {
  std::string headers = "Content-Type: application/problem+json\r\nCache-Control: no-store\r\n";
  if (status == 503) headers += "Retry-After: 1\r\n";
  if (status == 401) {
    // The second makes a browser ask for the token.
    headers +=
        "WWW-Authenticate: Bearer realm=\"leafd\"\r\nWWW-Authenticate: Basic realm=\"leafd\"\r\n";
  }
  if (status == 405) headers += fmt::format("Allow: {}\r\n", allowed_methods);
  const std::string body =
      fmt::format(R"({{"status":{},"title":"{}","code":"{}","detail":{}}})", status,
                  http::reason_phrase(status), code, in_quotes(detail));
  exchange.reply({status, headers, body + '\n'});
}

}  // namespace leafd::api
