#include "api/problem.h"

#include <fmt/core.h>

#include <map>

#include "base/text.h"
#include "http/reply_writer.h"

namespace leafd::api {
namespace {

std::pair<int, std::string_view> status_and_code(ErrorCode code) {
  using enum ErrorCode;
  static const std::map<ErrorCode, std::pair<int, std::string_view>> refusals{
      {bad_request, {400, "bad_request"}},   {unauthorized, {401, "unauthorized"}},
      {forbidden, {403, "forbidden"}},       {not_found, {404, "not_found"}},
      {disabled, {404, "disabled"}},         {unknown_tag, {404, "unknown_tag"}},
      {exhausted, {409, "exhausted"}},       {bad_tag_row, {409, "bad_tag_row"}},
      {store_behind, {409, "store_behind"}}, {layout_mismatch, {409, "layout_mismatch"}},
      {lock_held, {409, "lock_held"}},       {not_holder, {409, "not_holder"}},
      {clock_behind, {503, "clock_behind"}}, {lease_lost, {503, "lease_lost"}},
      {overloaded, {503, "overloaded"}},
  };
  return refusals.contains(code) ? refusals.at(code)
                                 : std::pair<int, std::string_view>(503, "store_unavailable");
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
    // The Basic challenge makes a browser prompt for the token.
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
