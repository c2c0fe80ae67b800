#pragma once

#include <span>

#include "api/access.h"
#include "http/server.h"
#include "node/node.h"

namespace leafd::api {

// The read-only routes: pages, their data, and metrics.

// What a read-only route needs to render its reply to one request.
struct PageRequest {
  Node& node;
  const http::Server& server;
  const Access& access;
  Token token;  // A copy, because the tokens may be replaced while the page waits for its turn.
  std::string query;
};

struct Page {
  std::string_view path;
  std::string_view content_type;
  Result<std::string> (*render)(const PageRequest&);  // May take milliseconds.
};

std::span<const Page> pages();

Result<std::string> render_metrics(const PageRequest& request);

}  // namespace leafd::api
