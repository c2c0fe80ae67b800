#include <fmt/core.h>

#include "api/monitor.h"
#include "base/text.h"

namespace leafd::api {

Result<std::string> render_decoded_id(const PageRequest& request) {
  const std::int64_t id =
      parse_integer(parameter(request.query, "snowflakeId").value_or("")).value_or(-1);
  const snowflake::Layout& layout = request.node.settings().snowflake.layout;
  const auto [tick, worker, sequence] = layout.split(id);
  if (id < 0 || tick >> layout.tick_bits != 0) {
    return bad_request("snowflakeId must be an ID of the layout " + to_string(layout));
  }
  const std::int64_t per_datacenter = layout.workers_per_datacenter();
  return fmt::format(R"json({{{}"workerId":"{}","sequenceId":"{}","timestamp":"{}({})"}})json",
                     layout.datacenters() > 1
                         ? fmt::format(R"("datacenterId":"{}",)", worker / per_datacenter)
                         : "",
                     worker % per_datacenter, sequence, layout.start_of(tick),
                     snowflake::format_time(layout.start_of(tick)));
}

}  // namespace leafd::api
