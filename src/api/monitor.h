#pragma once

#include <span>

#include "api/access.h"
#include "api/marks_page.h"
#include "http/server.h"
#include "lock/service.h"
#include "segment/guard.h"
#include "segment/segment_service.h"
#include "serial/service.h"
#include "snowflake/service.h"
#include "uuid/uuid.h"

// The read-only routes: pages, their data, and metrics.
namespace leafd::api {

struct RedisParts {
  serial::Service& serials;
  lock::Service& locks;
  std::function<Status()> health;
};

// The parts of a running node.
struct Parts {
  SegmentService& segments;
  snowflake::Service& snowflake;
  snowflake::Service& uid;
  uuid::Generator& uuids;
  std::optional<RedisParts> redis;
  const GuardEvents& guard_events;
  std::function<NodeMarks()> marks;
  const http::Server& server;
  std::function<Status()> readiness;
  // What an operator must do to give a tag this step.
  std::function<std::string(const std::string& tag, std::int64_t step)> how_to_set_step;
  std::int64_t max_tags_in_metrics = 0;
};

// One caller's look at them.
struct Visit {
  const Parts& parts;
  const Rights& rights;
  std::string query;
};

struct Page {
  std::string_view path;
  std::string_view content_type;
  Result<std::string> (*render)(const Visit&);  // May take milliseconds.
};

std::span<const Page> pages();

std::vector<SchemeStatus> list_schemes(const Parts& parts);
Result<std::string> render_metrics(const Visit& visit);
Result<std::string> render_decoded_id(const Visit& visit);

}  // namespace leafd::api
