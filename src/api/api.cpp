#include "api/api.h"

#include <fmt/core.h>

#include "api/id_reply.h"
#include "api/lock_routes.h"
#include "api/problem.h"

namespace leafd::api {
namespace {

// A second line of defence: even markup that got into a page could run and load nothing.
constexpr std::string_view page_headers =
    "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n"
    "Content-Security-Policy: default-src 'self'; img-src data:\r\n";

Error no_redis() {
  return {ErrorCode::disabled, "serials and locks are off; set redis to redis://host:port"};
}

}  // namespace

std::vector<std::string> Api::paths() {
  std::vector<std::string> paths{"/api/segment/get/{tag}",
                                 "/api/snowflake/get/{key}",
                                 "/api/uid/get/{key}",
                                 "/api/uuid/get/v4",
                                 "/api/uuid/get/v7",
                                 "/api/serial/get/{name}",
                                 "/api/lock/acquire/{name}",
                                 "/api/lock/renew/{name}",
                                 "/api/lock/release/{name}",
                                 "/healthz",
                                 "/readyz"};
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
  for (const Route& route : routes_) {
    if (target.path.starts_with(route.prefix))
      return get_ids(route, request.method, target, **rights, exchange);
  }
  if (target.path.starts_with(lock_prefix))
    return use_lock(request.method, target, **rights, exchange);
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

void Api::get_ids(const Route& route, http::Method method, const Target& target,
                  const Rights& rights, http::Exchange& exchange) {
  thread_local std::string tag;  // Reused, so that a request allocates nothing.
  IdSource* const source = route.source;
  Status allowed = decode_name(target.path.substr(route.prefix.size()), tag);
  if (allowed) allowed = rights.may_use(route.scheme, tag);
  if (!allowed) return reply_with(allowed.error(), exchange);
  const Result<DrawOptions> options = parse_draw_options(target.query);
  if (!options) return reply_with(options.error(), exchange);
  const bool is_uuid = route.scheme == "uuid";
  if (source == nullptr && options->format == Format::ranges)
    return reply_with({ErrorCode::bad_request, "these IDs form no ranges; use format=json"},
                      exchange);
  if (is_uuid && tag != "v4" && tag != "v7")
    return reply_with({ErrorCode::not_found, "the UUID versions are v4 and v7"}, exchange);
  if (source == nullptr && !is_uuid && !parts_.redis) return reply_with(no_redis(), exchange);

  if (method == http::Method::head) {
    if (source != nullptr && !source->knows(tag)) return reply_with(unknown_tag(tag), exchange);
    return exchange.reply({.headers = headers_for(options->format), .body = {}});
  }
  if (source == nullptr)
    return is_uuid ? get_uuids(tag, *options, exchange) : get_serials(tag, *options, exchange);
  if (const std::optional<Ids> ids = source->try_draw(tag, options->count)) {
    return reply_with(*ids, options->format, exchange);
  }
  source->draw(tag, options->count, [&exchange, format = options->format](Result<Ids> outcome) {
    exchange.resume([&exchange, format, ids = std::move(outcome)] {
      ids ? reply_with(*ids, format, exchange) : reply_with(ids.error(), exchange);
    });
  });
}

void Api::get_uuids(std::string_view version, const DrawOptions& options,
                    http::Exchange& exchange) {
  const auto append_id = [&uuids = parts_.uuids, is_v7 = version == "v7"](std::string& body) {
    const auto text = to_text(is_v7 ? uuids.next_v7(unix_ms()) : uuids.next_v4());
    body.append(text.data(), text.size());
  };
  reply_with(append_id, options, exchange);
}

void Api::get_serials(const std::string& name, const DrawOptions& options,
                      http::Exchange& exchange) const {
  serial::Service& serials = parts_.redis->serials;
  const auto reply = [&format = serials.format_of(name), options, &exchange](Result<Ids> ids) {
    if (!ids) return reply_with(ids.error(), exchange);
    const auto append_id = [&format, left = std::move(*ids)](std::string& body) mutable {
      while (left.front().count == 0) left.erase(left.begin());
      format.append(left.front().first++, body);
      --left.front().count;
    };
    reply_with(append_id, options, exchange);
  };
  serials.draw(name, options.count, [reply, &exchange](Result<Ids> ids) {
    exchange.resume(std::bind_front(reply, std::move(ids)));
  });
}

void Api::use_lock(http::Method method, const Target& target, const Rights& rights,
                   http::Exchange& exchange) const {
  if (!parts_.redis) return reply_with(no_redis(), exchange);
  if (method != http::Method::post)
    return reply_with_problem(405, "bad_request", "use POST", exchange, "POST");
  post_lock(parts_.redis->locks, target, rights, exchange);
}

void Api::get_readiness(http::Exchange& exchange) const {
  const Status ready = parts_.readiness();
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
