#include "api/monitor.h"

namespace leafd::api {

std::vector<SchemeStatus> list_schemes(const Parts& parts) {
  const auto time_based = [](const snowflake::Service& service) {
    SchemeStatus status = service.status();
    if (status.health.failed_with(ErrorCode::disabled)) status.is_used = false;
    return status;
  };
  const auto on_redis = [&](const char* name, std::int64_t issued) {
    return SchemeStatus{name, true, issued, parts.redis->health()};
  };
  std::vector<SchemeStatus> schemes{time_based(parts.snowflake),
                                    time_based(parts.uid),
                                    {"uuid", parts.uuids.issued() > 0, parts.uuids.issued()}};
  if (parts.redis) {
    schemes.push_back(on_redis("serial", parts.redis->serials.issued()));
    schemes.push_back(on_redis("lock", parts.redis->locks.grants()));
  }
  return schemes;
}

}  // namespace leafd::api
