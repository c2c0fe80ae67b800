#include "api/api.h"

#include <fmt/core.h>

#include "api/id_reply.h"
#include "api/problem.h"

namespace leafd::api {
namespace {

constexpr std::string_view segment_route = "/api/segment/get/";

// A second line of defence: even markup that got into a page could run and load nothing.
constexpr std::string_view page_headers =
    "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n"
    "Content-Security-Policy: default-src 'self'; img-src data:\r\n";

}  // namespace

std::vector<std::string> Api::paths() {
  std::vector<std::string> paths{std::string(segment_route) + "{tag}", "/healthz", "/readyz"};
  for (const Page& page : pages()) paths.emplace_back(page.path);
  return paths;
}

void Api::handle(const http::Request& request, http::Exchange& exchange) {
  if (request.method == http::Method::other) return refuse(405, "use GET or POST", exchange);
  const Target target = split_target(request.target);
  if (target.path == "/healthz") return exchange.reply({.headers = text_headers, .body = "ok\n"});
  if (target.path == "/readyz") return get_readiness(exchange);

  const Result<const Rights*> rights = authenticate(tokens_, request.authorization);
  if (!rights) return reply_with(rights.error(), exchange);
  if (target.path.starts_with(segment_route))
    return get_segment(request.method, target, **rights, exchange);
  for (const Page& page : pages()) {
    if (page.path == target.path)
      return get_page(page, {parts_, **rights, std::string(target.query)}, exchange);
  }
  reply_with({ErrorCode::not_found, "there is no such route; IDs are at /api/segment/get/<tag>"},
             exchange);
}

void Api::refuse(int status, std::string_view detail, http::Exchange& exchange) {
  reply_with_problem(status, status == 503 ? "overloaded" : "bad_request", detail, exchange);
}

void Api::get_segment(http::Method method, const Target& target, const Rights& rights,
                      http::Exchange& exchange) {
  thread_local std::string tag;  // Reused, so that a request allocates nothing.
  Status allowed = decode_name(target.path.substr(segment_route.size()), tag);
  if (allowed) allowed = rights.may_use("segment", tag);
  if (!allowed) return reply_with(allowed.error(), exchange);
  const Result<DrawOptions> options = parse_draw_options(target.query);
  if (!options) return reply_with(options.error(), exchange);

  if (method == http::Method::head) {
    if (!parts_.segments.knows(tag)) return reply_with(unknown_tag(tag), exchange);
    return exchange.reply({.headers = headers_for(options->format), .body = {}});
  }
  if (const std::optional<Ids> ids = parts_.segments.try_draw(tag, options->count)) {
    return reply_with(*ids, options->format, exchange);
  }
  parts_.segments.draw(
      tag, options->count, [&exchange, format = options->format](Result<Ids> outcome) {
        exchange.resume([&exchange, format, ids = std::move(outcome)] {
          ids ? reply_with(*ids, format, exchange) : reply_with(ids.error(), exchange);
        });
      });
}

void Api::get_readiness(http::Exchange& exchange) const {
  const Status ready = parts_.segments.readiness();
  // This route needs no token, and the cause names the database and its user.
  if (!ready && !tokens_.empty())
    return reply_with({ready.error().code, "the store does not answer; see the log"}, exchange);
  if (!ready) return reply_with(ready.error(), exchange);
  exchange.reply({.headers = text_headers, .body = "ready\n"});
}

void Api::get_page(const Page& page, Visit visit, http::Exchange& exchange) {
  const auto render = [&page, visit = std::move(visit), &exchange] {
    exchange.resume([&page, body = page.render(visit), &exchange] {
      if (!body) return reply_with(body.error(), exchange);
      exchange.reply(
          {.headers = fmt::format("Content-Type: {}\r\n{}", page.content_type, page_headers),
           .body = *body});
    });
  };
  // Pages are large, and must not pile up behind clients that do not read.
  const Error busy{ErrorCode::overloaded, "too many pages are being made; retry"};
  if (exchange.is_short_of_room() || !renderer_.post(render)) reply_with(busy, exchange);
}

}  // namespace leafd::api
