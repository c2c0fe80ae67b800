#include "api/api.h"

#include "api/draw_request.h"
#include "api/id_reply.h"
#include "api/problem.h"

namespace leafd::api {
namespace {

constexpr std::string_view segment_route = "/api/segment/get/";

}  // namespace

void Api::handle(const http::Request& request, http::Exchange& exchange) {
  if (request.method == http::Method::other) return refuse(405, "use GET or POST", exchange);

  const Target target = split_target(request.target);
  if (target.path.starts_with(segment_route)) {
    get_segment(request.method, target.path.substr(segment_route.size()), target.query, exchange);
  } else if (target.path == "/healthz") {
    exchange.reply({.headers = text_headers, .body = "ok\n"});
  } else if (target.path == "/readyz") {
    get_readiness(exchange);
  } else {
    reply_with({ErrorCode::not_found, "there is no such route; IDs are at /api/segment/get/<tag>"},
               exchange);
  }
}

void Api::refuse(int status, std::string_view detail, http::Exchange& exchange) {
  reply_with_problem(status, status == 503 ? "overloaded" : "bad_request", detail, exchange);
}

void Api::get_segment(http::Method method, std::string_view encoded_tag, std::string_view query,
                      http::Exchange& exchange) {
  thread_local std::string tag;  // Reused, so that a request allocates nothing.
  if (Status decoded = decode_name(encoded_tag, tag); !decoded) {
    return reply_with(decoded.error(), exchange);
  }
  const Result<DrawOptions> options = parse_draw_options(query);
  if (!options) return reply_with(options.error(), exchange);

  if (method == http::Method::head) {
    if (!segments_.knows(tag)) return reply_with(unknown_tag(tag), exchange);
    return exchange.reply({.headers = headers_for(options->format), .body = {}});
  }
  if (const std::optional<Ids> ids = segments_.try_draw(tag, options->count)) {
    return reply_with(*ids, options->format, exchange);
  }
  segments_.draw(tag, options->count, [&exchange, format = options->format](Result<Ids> outcome) {
    exchange.resume([&exchange, format, ids = std::move(outcome)] {
      ids ? reply_with(*ids, format, exchange) : reply_with(ids.error(), exchange);
    });
  });
}

void Api::get_readiness(http::Exchange& exchange) const {
  if (const Status ready = segments_.readiness(); !ready)
    return reply_with(ready.error(), exchange);
  exchange.reply({.headers = text_headers, .body = "ready\n"});
}

}  // namespace leafd::api
