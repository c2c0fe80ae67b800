#pragma once

#include "api/access.h"
#include "api/draw_request.h"
#include "http/handler.h"
#include "lock/service.h"

namespace leafd::api {

inline constexpr std::string_view lock_prefix = "/api/lock/";

// Answers a POST to a path below lock_prefix.
void post_lock(lock::Service& locks, const Target& target, const Rights& rights,
               http::Exchange& exchange);

}  // namespace leafd::api
