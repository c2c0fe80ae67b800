#pragma once

#include <span>

#include "api/access.h"
#include "api/problems.h"
#include "http/server.h"
#include "node/node.h"

namespace leafd::api {

// The read-only routes: pages, their data, and metrics.

// What a read-only route needs to render its reply to one request.
struct PageRequest {
  Node& node;
  const http::Server& server;
  const Access& access;
  Problems& problems;
  Token token;  // A copy, because the tokens may be replaced while the page waits for its turn.
  std::string query;
  bool ends_in_slash = false;  // Its path does, so relative links must go one level up.
};

struct Page {
  std::string_view path;
  std::string_view content_type;
  Result<std::string> (*render)(const PageRequest&);  // May take milliseconds.
};

std::span<const Page> pages();

Result<std::string> render_metrics(const PageRequest& request);

}  // namespace leafd::api
