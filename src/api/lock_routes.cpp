#include "api/lock_routes.h"

#include <fmt/core.h>

#include "api/id_reply.h"
#include "api/problem.h"
#include "base/text.h"

namespace leafd::api {
namespace {

using lock::Action;

constexpr std::int64_t max_ttl_ms = 86'400'000;
constexpr std::int64_t max_wait_ms = 600'000;

Status read_text(std::string_view query, std::string_view key, std::string& text) {
  if (percent_decode(parameter(query, key).value_or(""), text) && check_name(text)) return {};
  return Error{ErrorCode::bad_request,
               fmt::format("the query needs {}: 1 to 255 characters, percent-encoded", key)};
}

// It may be left out if it may be 0.
Status read_number(std::string_view query, std::string_view key, std::int64_t least,
                   std::int64_t most, std::int64_t& number) {
  number = parse_integer(parameter(query, key).value_or("0")).value_or(-1);
  if (number >= least && number <= most) return {};
  return Error{ErrorCode::bad_request,
               fmt::format("{} must be a whole number from {} to {}", key, least, most)};
}

Result<lock::Request> parse_lock_request(const Target& target) {
  const auto [verb, name] = cut(target.path.substr(lock_prefix.size()), '/');
  if (verb != "acquire" && verb != "renew" && verb != "release")
    return Error{ErrorCode::not_found, "a lock's routes are acquire, renew and release"};

  lock::Request request;
  Status read = decode_name(name, request.name);
  if (verb == "acquire") {
    if (read) read = read_text(target.query, "owner", request.owner);
    if (read) read = read_number(target.query, "wait_ms", 0, max_wait_ms, request.wait_ms);
  } else {
    request.action = verb == "renew" ? Action::renew : Action::release;
    if (read) read = read_text(target.query, "token", request.token);
  }
  if (read && verb != "release")
    read = read_number(target.query, "ttl_ms", 1, max_ttl_ms, request.ttl_ms);
  if (!read) return read.error();
  return request;
}

void reply_with(const Result<lock::Hold>& hold, lock::Request request, lock::Service& locks,
                http::Exchange& exchange) {
  if (!hold) return api::reply_with(hold.error(), exchange);
  if (request.wait_ms > 0 && exchange.has_hung_up()) {
    request.action = Action::abandon;
    request.token = hold->token;
    locks.submit(request, [](const Result<lock::Hold>& /*outcome*/) {});
    // A client that has only stopped sending would still read a grant.
    return api::reply_with({ErrorCode::lock_held, "the caller hung up while it waited"}, exchange);
  }
  exchange.reply(
      {.headers = headers_for(Format::json),
       .body = fmt::format(R"({{"token":"{}","fence":"{}"}})", hold->token, hold->fence)});
}

}  // namespace

void post_lock(lock::Service& locks, const Target& target, const Rights& rights,
               http::Exchange& exchange) {
  const Result<lock::Request> parsed = parse_lock_request(target);
  const Status allowed = parsed ? rights.may_use("lock", parsed->name) : parsed.error();
  if (!allowed) return reply_with(allowed.error(), exchange);
  const lock::Request& request = *parsed;
  exchange.on_interruption(locks.submit(request, [&, request](const Result<lock::Hold>& hold) {
    exchange.resume([&, request, hold] { reply_with(hold, request, locks, exchange); });
  }));
}

}  // namespace leafd::api
