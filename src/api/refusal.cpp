#include "api/refusal.h"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace leafd::api {
namespace {

int status_of(ErrorCode code) {
  using enum ErrorCode;
  static const std::map<ErrorCode, int> refusals{
      {bad_request, 400},  {unauthorized, 401},    {forbidden, 403}, {not_found, 404},
      {disabled, 404},     {unknown_tag, 404},     {exhausted, 409}, {bad_tag_row, 409},
      {store_behind, 409}, {layout_mismatch, 409}, {lock_held, 409}, {not_holder, 409}};
  return refusals.contains(code) ? refusals.at(code) : 503;
}

}  // namespace

void reply_with(const Error& error, http::Exchange& exchange) {
  reply_with_problem(status_of(error.code), public_name(error.code), error.detail, exchange);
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

void Caller::refuse(std::string_view name, const Error& error, const Rights& rights) const {
  const bool is_known = entry.scheme->counter(name).has_value();
  problems.note_refusal({entry.kind.name, name, is_read_only, entry.kind.takes_any_name}, is_known,
                        error, Moment::now());
  reply_with(censored(error, rights), exchange);
}

Error censored(Error error, const Rights& rights) {
  // A bad request is described by what the caller sent, and by the format of the caller's own name.
  if (!rights.tags || error.code == ErrorCode::bad_request) return error;
  std::string& text = error.detail;
  for (std::size_t open = text.find('"'); open != text.npos; open = text.find('"', open + 1)) {
    std::size_t close = open + 1;
    while (close < text.size() && text[close] != '"') close += text[close] == '\\' ? 2 : 1;
    const auto name = nlohmann::json::parse(text.substr(open, close + 1 - open), nullptr,
                                            /*allow_exceptions=*/false);
    if (name.is_string() && rights.may_see(name.get<std::string>())) {
      open = close;
    } else {
      text.replace(open, close + 1 - open, "(hidden)");
    }
  }
  return error;
}

}  // namespace leafd::api
