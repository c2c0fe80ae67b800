#pragma once

#include <span>

#include "http/server.h"
#include "node/node.h"

namespace leafd::api {

// The read-only routes: pages, their data, and metrics.

// One request for such a route.
struct Visit {
  Node& node;
  const http::Server& server;
  const Rights& rights;
  std::string query;
};

struct Page {
  std::string_view path;
  std::string_view content_type;
  Result<std::string> (*render)(const Visit&);  // May take milliseconds.
};

std::span<const Page> pages();

Result<std::string> render_metrics(const Visit& visit);
Result<std::string> render_decoded_id(const Visit& visit);

}  // namespace leafd::api
