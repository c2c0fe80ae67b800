#include "api/api.h"

#include <fmt/core.h>

#include "api/id_route.h"
#include "api/refusal.h"
#include "base/text.h"

namespace leafd::api {
namespace {

// The security policy is a second line of defence: markup that was injected into a page could run
// no inline script, and load nothing from another site.
constexpr std::string_view page_headers =
    "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n"
    "Content-Security-Policy: default-src 'self'; img-src data:\r\n";

constexpr std::int64_t most_pages_queued = 64;

Error no_route() {
  return {ErrorCode::not_found, "there is no such route; IDs are at /api/segment/get/<tag>"};
}

Status check_rights(const SchemeKind& kind, const Route& route, const Token& token,
                    const std::string& key) {
  const std::string_view right = route.right.empty() ? kind.name : route.right;
  if (token.rights.may_use(right) && (!kind.has_tags || token.rights.may_see(key))) return {};
  return Error{ErrorCode::forbidden, "{} may not use {} {}; add it to the token in auth.tokens",
               token.name.empty() ? "this token" : "the token " + in_quotes(token.name), right,
               in_quotes(key)};
}

void run_command(const Caller& caller, std::string_view verb, const std::string& key,
                 std::string_view query, const std::shared_ptr<const Rights>& rights) {
  const Result<Command> command = caller.entry.scheme->parse_command(verb, key, query);
  if (!command) return caller.refuse(key, command.error(), *rights);

  caller.exchange.on_interruption((*command)([caller, key, rights](Result<Receipt> outcome) {
    caller.exchange.resume([caller, key, rights, receipt = std::move(outcome)] {
      if (!receipt) return caller.refuse(key, receipt.error(), *rights);
      if (receipt->undo && caller.exchange.has_hung_up())
        return reply_with(receipt->undo(), caller.exchange);
      caller.note_success(key);
      caller.exchange.reply(
          {.headers = fmt::format("Content-Type: {}\r\nCache-Control: no-store\r\n",
                                  receipt->content_type),
           .body = receipt->body});
    });
  }));
}

const Route* find_route(const SchemeKind& kind, std::string_view verb) {
  for (const Route& route : kind.routes) {
    if (cut(route.path, '/').first == verb) return &route;
  }
  return nullptr;
}

}  // namespace

std::vector<std::string> Api::paths() {
  std::vector<std::string> paths{"/healthz", "/readyz"};
  for (const SchemeKind& kind : scheme_catalog()) {
    for (const Route& route : kind.routes)
      paths.push_back(fmt::format("/api/{}/{}", kind.name, route.path));
  }
  for (const Page& page : pages()) paths.emplace_back(page.path);
  return paths;
}

void Api::handle(const http::Request& request, http::Exchange& exchange) {
  if (request.method == http::Method::other) return refuse(405, "use GET or POST", exchange);
  const Target target = split_target(request.target);
  if (target.path == "/healthz") return exchange.reply({.headers = text_headers, .body = "ok\n"});
  if (target.path == "/readyz") return get_readiness(exchange);

  const Result<const Bearer*> bearer = access_.authenticate(request.authorization);
  if (constexpr std::string_view prefix = "/api/"; target.path.starts_with(prefix)) {
    const auto [name, rest] = cut(target.path.substr(prefix.size()), '/');
    for (const SchemeEntry& entry : node_.schemes()) {
      if (entry.kind.name == name)
        return call_scheme(entry, {rest, target.query}, request, bearer, exchange);
    }
  }
  if (!bearer) return reply_with(bearer.error(), exchange);
  const bool has_slash = request.target.substr(0, request.target.find('?')).ends_with('/');
  for (const Page& page : pages()) {
    if (page.path != target.path) continue;
    return get_page(page,
                    {node_, server_, access_, problems_, (*bearer)->token,
                     std::string(target.query), has_slash},
                    exchange);
  }
  reply_with(no_route(), exchange);
}

void Api::call_scheme(const SchemeEntry& entry, const Target& target, const http::Request& request,
                      const Result<const Bearer*>& bearer, http::Exchange& exchange) {
  const auto [verb, encoded_key] = cut(target.path, '/');
  const Route* const route = find_route(entry.kind, verb);
  const Caller caller{exchange, problems_, entry, route != nullptr && route->is_read_only};
  thread_local std::string key;  // Reused, so that a request allocates nothing.
  const Status is_name = decode_key(encoded_key, key);
  if (!is_name) key.clear();

  if (!bearer) return caller.refuse(key, bearer.error());
  const bool is_draw = verb == "get";
  if (route == nullptr || (is_draw && target.path == verb)) return caller.refuse(key, no_route());
  if (!is_draw && !entry.is_on) return caller.refuse(key, entry.scheme->status().health.error());
  if (!is_draw && !route->is_read_only && request.method != http::Method::post) {
    problems_.note_refusal({entry.kind.name, key}, false, bad_request("use POST"), Moment::now());
    return reply_with_problem(405, "bad_request", "use POST", exchange, "POST");
  }
  if (!is_name) return caller.refuse(key, is_name.error());
  if (const Status allowed = check_rights(entry.kind, *route, (*bearer)->token, key); !allowed)
    return caller.refuse(key, allowed.error());
  if (node_.segments().withholds(entry.kind.name, key))
    return caller.refuse(key, kept_for_codes(key));

  if (is_draw) return get_ids(caller, key, target.query, request, **bearer);
  run_command(caller, verb, key, target.query, (*bearer)->rights);
}

void Api::refuse(int status, std::string_view detail, http::Exchange& exchange) {
  if (status != 503) return reply_with_problem(status, "bad_request", detail, exchange);
  const Error busy{ErrorCode::overloaded, std::string(detail)};
  problems_.note_refusal({server_scheme, ""}, /*is_known=*/true, busy, Moment::now());
  reply_with(busy, exchange);
}

void Api::get_readiness(http::Exchange& exchange) const {
  if (is_stopping_) return reply_with({ErrorCode::overloaded, "this node is stopping"}, exchange);
  const Status ready = node_.readiness();
  // Hide the cause, which names the database and its user, because this route needs no token.
  if (!ready && access_.needs_token())
    return reply_with({ready.error().code, "this node is not ready; see its log"}, exchange);
  if (!ready) return reply_with(ready.error(), exchange);
  exchange.reply({.headers = text_headers, .body = "ready\n"});
}

void Api::get_page(const Page& page, PageRequest request, http::Exchange& exchange) {
  const auto render = [&page, request = std::move(request), &exchange] {
    exchange.resume([&page, body = page.render(request), &exchange] {
      if (!body) return reply_with(body.error(), exchange);
      exchange.reply(
          {.headers = fmt::format("Content-Type: {}\r\n{}", page.content_type, page_headers),
           .body = *body});
    });
  };
  // Pages are large, and must not pile up behind clients that do not read.
  const Error busy{ErrorCode::overloaded, "too many pages are being made; retry"};
  if (exchange.is_over_budget() || !renderer_.try_post(render, most_pages_queued))
    reply_with(busy, exchange);
}

}  // namespace leafd::api
