#include "node/node.h"
#include "schemes/uuid/uuid.h"

namespace leafd {
namespace {

// For a scheme that needs neither settings nor a store.
template <typename Service>
OpenedScheme open_plain(Node& /*node*/) {
  return OpenedScheme(std::make_unique<Service>());
}

OpenedScheme open_locks(Node& node) {
  const BackendPointer redis = TRY(node.redis());
  return OpenedScheme(std::make_unique<lock::Service>(TRY(redis->open_locks()),
                                                      node.settings().segment.max_waiting));
}

Checkups examine_redis(Node& node) {
  const BackendPointer redis = TRY(node.redis());
  return std::vector<Checkup>{{"serials and locks on " + redis->name(), redis->examine()}};
}

}  // namespace

// A new scheme adds its row here.
const std::vector<SchemeKind>& scheme_catalog() {
  static const std::vector<SchemeKind> catalog{
      {.name = "segment",
       .open = open_segments,
       .examine = examine_segments,
       .routes = {{"get/{tag}"}},
       .needs_store = true},
      {.name = "snowflake",
       .open = [](Node& node) { return open_time_scheme(node, node.settings().snowflake); },
       .examine = [](Node& node) { return examine_time_scheme(node, node.settings().snowflake); },
       .needs_store = true,
       .takes_any_name = true},
      {.name = "uid",
       .open = [](Node& node) { return open_time_scheme(node, node.settings().uid); },
       .examine = [](Node& node) { return examine_time_scheme(node, node.settings().uid); },
       .needs_store = true,
       .takes_any_name = true},
      {.name = "uuid",
       .open = open_plain<uuid::Service>,
       .routes = {{"get/v4"}, {"get/v7"}},
       .has_tags = false,
       .is_numeric = false},
      {.name = "serial",
       .open = open_serials,
       .examine = examine_serials,
       .prepare_reload = prepare_serials,
       .routes = {{"get/{name}"}, {.path = "list/{name}", .is_read_only = true}},
       .needs_store = true,
       .is_numeric = false,
       .has_metrics_when_off = false},
      {.name = "lock",
       .open = open_locks,
       .examine = examine_redis,
       .routes = {{"acquire/{name}"}, {"renew/{name}"}, {"release/{name}"}},
       .needs_store = true,
       .takes_any_name = true,
       .has_metrics_when_off = false},
      {.name = "code",
       .open = open_codes,
       .examine = examine_codes,
       .prepare_reload = prepare_codes,
       .routes = {{"get/{name}"},
                  {.path = "decode/{name}", .is_read_only = true, .right = "code-decode"}},
       .needs_store = true,
       .is_numeric = false,
       .refuses_retry_key = true,
       .has_metrics_when_off = false},
  };
  return catalog;
}

}  // namespace leafd
