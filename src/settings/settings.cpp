#include "settings/settings.h"

#include <arpa/inet.h>
#include <ifaddrs.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/file.h"
#include "settings/readers.h"

namespace leafd {
namespace {

enum class Reload {
  needs_restart,
  applies,
  applies_if_set,  // The value can change, but setting or removing it needs a restart.
};

struct Setting {
  std::string_view key;
  Reader read;
  Reload reload = Reload::needs_restart;
};

// The one list of settings: files, variables and flags all go through it.
std::vector<Setting> settings_table(Settings& s) {
  using namespace readers;
  using spdlog::level::level_enum;
  constexpr std::int64_t day_in_seconds = 86'400;
  constexpr std::int64_t billion = 1'000'000'000;
  return {
      {"listen", into(s.listen, address)},
      {"db", into(s.db, database)},
      {"db_password_file", text(s.db_password_file), Reload::applies_if_set},
      {"db_timeout_seconds", number(s.stores.timeout, 1, 600)},
      {"db_allow_replica", boolean(s.stores.allow_replica)},
      {"db_single_statements", boolean(s.stores.single_statements)},
      {"db_ssl_ca", text(s.stores.ssl_ca)},
      {"db_require_tls", boolean(s.stores.require_tls)},
      {"state_dir", text(s.stores.state_dir)},
      {"threads", number(s.threads, 1, 256)},
      {"log.level",
       choice(s.log_level, {{"debug", level_enum::debug},
                            {"info", level_enum::info},
                            {"warn", level_enum::warn},
                            {"error", level_enum::err}}),
       Reload::applies},
      {"log.format", choice(s.log_as_json, {{"text", false}, {"json", true}})},
      {"auth.tokens", into(s.tokens, tokens), Reload::applies},
      {"tls.certificate", text(s.tls_certificate), Reload::applies_if_set},
      {"tls.key", text(s.tls_key), Reload::applies_if_set},
      {"tls.client_ca", text(s.tls_client_ca), Reload::applies},
      {"metrics.max_tags", number(s.max_tags_in_metrics, 0, 100'000)},
      {"http.max_connections", number(s.max_connections, 1, billion)},
      {"http.transfer_seconds", number(s.transfer_timeout, 1, day_in_seconds)},
      {"http.idle_seconds", number(s.idle_timeout, 1, day_in_seconds)},
      {"http.drain_seconds", number(s.drain_time, 0, 3600)},
      {"segment.source", choice(s.source, {{"leaf_alloc", SegmentSource::leaf_alloc},
                                           {"stub", SegmentSource::stub},
                                           {"redis", SegmentSource::redis},
                                           {"off", SegmentSource::off}})},
      {"segment.table", text(s.stores.table)},
      {"segment.default_step", number(s.segment.default_step, 1, billion)},
      {"segment.adaptive", boolean(s.segment.adaptive)},
      {"segment.max_step", number(s.segment.max_step, 1, billion)},
      {"segment.prefetch", boolean(s.segment.prefetch)},
      {"segment.preload", into(s.segment.preload, names)},
      {"segment.strict_order", boolean(s.segment.strict_order)},
      {"segment.safety_gap", number(s.segment.safety_gap, 0, billion * billion)},
      {"segment.clock_floor", boolean(s.segment.clock_floor)},
      {"segment.marks_only", boolean(s.segment.marks_only)},
      {"segment.max_skew_ms", number(s.segment.max_skew, 1, 60'000)},
      {"segment.auto_create", boolean(s.segment.auto_create)},
      {"segment.auto_create_limit", number(s.segment.auto_create_limit, 1, billion)},
      {"segment.wait_ms", number(s.segment.wait, 1, 600'000)},
      {"segment.max_waiting", number(s.segment.max_waiting, 1, billion)},
      {"segment.refresh_seconds", number(s.segment.refresh, 1, day_in_seconds)},
      {"segment.keep_seconds", number(s.segment.keep, 0, day_in_seconds)},
      {"segment.workers", number(s.segment.workers, 1, 64)},
      {"stub.table", text(s.stores.stub.name)},
      {"stub.id_column", text(s.stores.stub.id_column)},
      {"stub.name_column", text(s.stores.stub.name_column)},
      {"stub.servers", into(s.stub_servers, mysql_servers)},
      {"snowflake.registry", choice(s.registry, {{"db", Registry::db},
                                                 {"zookeeper", Registry::zookeeper},
                                                 {"static", Registry::fixed},
                                                 {"off", Registry::off}})},
      {"snowflake.layout", into(s.snowflake.layout, layout)},
      {"snowflake.datacenter_id", number(s.snowflake.datacenter, 0, billion)},
      {"snowflake.worker_id", number(s.worker_id, 0, billion)},
      {"snowflake.lease_ms", number(s.snowflake.lease_ms, 2000, day_in_seconds * 1000)},
      {"snowflake.max_skew_ms", number(s.snowflake.max_skew_ms, 1, day_in_seconds * 1000)},
      {"snowflake.max_borrow_ms", number(s.snowflake.max_borrow_ms, 0, 10 * billion)},
      {"snowflake.name", into(s.zookeeper.name, node_name)},
      {"snowflake.ip", into(s.zookeeper.address.host, ipv4_address)},
      {"snowflake.port", number(s.zookeeper.address.port, 1, 65'535)},
      {"uid.layout", into(s.uid.layout, layout)},
      {"uid.max_borrow_ms", number(s.uid.max_borrow_ms, 0, 10 * billion)},
      {"zookeeper", into(s.zookeeper.hosts, host_list)},
      {"redis", into(s.redis, parse_redis_url)},
      {"redis_password_file", text(s.redis_password_file), Reload::applies_if_set},
      {"redis_timeout_ms", number(s.redis.timeout, 1, 600'000)},
      {"redis_prefix", text(s.redis.prefix)},
      {"redis_allow_unsynced", boolean(s.redis.allow_unsynced)},
      {"redis_allow_eviction", boolean(s.redis.allow_eviction)},
      {"serial.utc_offset", into(s.serial.usual.utc_offset_seconds, utc_offset)},
      {"serial.formats", text(s.serial_formats), Reload::applies},
      {"code.formats", into(s.codes, code_formats), Reload::applies},
  };
}

bool has_scheme(std::string_view url, std::string_view scheme) {
  return cut(url, ':').first == scheme;
}

// Nodes that share ticket servers or Redis are likely to be several, and each would have a SQLite
// file of its own. Worker ids or serials from those files would repeat.
bool has_shared_counters_and_own_file(const Settings& s) {
  return (s.source == SegmentSource::stub || s.source == SegmentSource::redis) &&
         has_scheme(s.db, "sqlite");
}

Status choose_state_dir(Settings& settings) {
  if (!settings.stores.state_dir.empty()) return {};
  // The XDG specification says to ignore a relative path.
  const char* xdg = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  if (xdg != nullptr && *xdg == '/') {
    settings.stores.state_dir = fmt::format("{}/leafd", xdg);
  } else if (home != nullptr && *home == '/') {
    settings.stores.state_dir = fmt::format("{}/.local/state/leafd", home);
  } else {
    return bad_setting("HOME is not set, so name a state directory with --state-dir");
  }
  return {};
}

// Nothing if no file is named.
Result<std::optional<Password>> read_password(const char* key, const std::string& file) {
  constexpr std::size_t largest_password_kib = 64;
  if (file.empty()) return {};
  const Result<std::string> content = read_file(file, largest_password_kib);
  if (!content) return bad_setting("{}: {}", key, content.error().detail);
  return std::optional<Password>(trim(*content));
}

Status complete_stores(Settings& s) {
  s.stores.password = TRY(read_password("db_password_file", s.db_password_file));
  s.stores.default_step = s.segment.default_step;
  s.stores.marks_only = s.segment.marks_only;
  s.stores.workers = s.segment.workers;
  s.segment.id_limits = code::id_limits_of(s.codes.get());
  if (s.source != SegmentSource::stub || !s.stub_servers.empty()) return {};
  s.stub_servers = {s.db};
  return has_scheme(s.db, "mysql")
             ? Status()
             : bad_setting("segment.source=stub needs a mysql:// URL in db or stub.servers");
}

Status check_tls(Settings& s) {
  if (s.tls_certificate.empty() != s.tls_key.empty())
    return bad_setting("tls.certificate and tls.key need each other");
  if (s.tls_certificate.empty() && !s.tls_client_ca.empty())
    return bad_setting("tls.client_ca needs tls.certificate and tls.key");
  return {};
}

Status check_segment_source(Settings& s) {
  // If these two were silently ignored, IDs would come from a counter that the operator did not
  // mean.
  if (s.source != SegmentSource::stub && !s.stub_servers.empty())
    return bad_setting("stub.servers needs segment.source=stub");
  if (s.stores.table != StoreOptions().table &&
      (s.source != SegmentSource::leaf_alloc || has_scheme(s.db, "sqlite")))
    return bad_setting(
        "segment.table needs segment.source=leaf_alloc and a mysql:// or postgresql:// URL in db");
  if (s.source == SegmentSource::off && !s.codes.get().empty())
    return bad_setting("code.formats needs tags, so segment.source cannot be off");
  if (s.segment.strict_order && s.stub_servers.size() > 1)
    return bad_setting("segment.strict_order needs a single server in stub.servers");
  if (s.segment.clock_floor && s.source == SegmentSource::stub) {
    return bad_setting(
        "segment.clock_floor cannot work on a stub table, whose tags share one counter; use "
        "segment.source=leaf_alloc");
  }
  return {};
}

// This machine's first IPv4 address that is neither loopback nor link-local, or else loopback.
std::string own_ip_address() {
  in_addr found{htonl(INADDR_LOOPBACK)};
  ifaddrs* all = nullptr;
  ::getifaddrs(&all);
  for (const ifaddrs* entry = all; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET) continue;
    const in_addr address = reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr;
    if (ntohl(address.s_addr) >> 24 == 127 || ntohl(address.s_addr) >> 16 == 0xA9FE) continue;
    found = address;
    break;
  }
  ::freeifaddrs(all);
  std::array<char, INET_ADDRSTRLEN> text{};
  return ::inet_ntop(AF_INET, &found, text.data(), text.size());
}

Status complete_registry(Settings& s) {
  const bool is_static = s.registry == Registry::fixed;
  const bool is_zookeeper = s.registry == Registry::zookeeper;
  // If worker_id or zookeeper were silently ignored, worker ids would come from a registry that the
  // operator did not mean.
  if (s.registry != Registry::off && is_static != (s.worker_id >= 0))
    return bad_setting("snowflake.registry=static and snowflake.worker_id need each other");
  if (s.registry != Registry::off && is_zookeeper == s.zookeeper.hosts.empty())
    return bad_setting("snowflake.registry=zookeeper and zookeeper need each other");

  const snowflake::Layout& bits = s.snowflake.layout;
  if (s.snowflake.datacenter >= bits.datacenters() ||
      s.worker_id >= bits.workers_per_datacenter()) {
    return bad_setting(
        "with this snowflake.layout, snowflake.datacenter_id must be below {} and "
        "snowflake.worker_id below {}",
        bits.datacenters(), bits.workers_per_datacenter());
  }
  if (s.uid.layout.datacenters() > 1 || (is_zookeeper && bits.datacenters() > 1))
    return bad_setting(
        "neither uid.layout nor snowflake.registry=zookeeper allows a datacenter field");
  if (is_static) s.worker_id += s.snowflake.datacenter * bits.workers_per_datacenter();

  if (s.registry == Registry::db && has_shared_counters_and_own_file(s)) s.registry = Registry::off;

  HostPort& address = s.zookeeper.address;
  if (is_zookeeper && address.host.empty()) address.host = own_ip_address();
  if (address.port == 0) address.port = s.listen.port;
  s.zookeeper.timeout = s.stores.timeout;
  s.uid.lease_ms = s.snowflake.lease_ms;
  s.uid.max_skew_ms = s.zookeeper.max_skew_ms = s.snowflake.max_skew_ms;
  s.uid.wait = s.snowflake.wait = {s.segment.wait, s.segment.max_waiting};
  return {};
}

Status complete_redis(Settings& s) {
  if (s.source == SegmentSource::redis && !s.redis.is_set())
    return bad_setting("segment.source=redis needs a redis:// URL in redis");
  const auto password = TRY(read_password("redis_password_file", s.redis_password_file));
  s.redis.password = password.value_or(s.redis.password);
  return {};
}

Status complete_serials(Settings& s) {
  s.serial.wait = {s.segment.wait, s.segment.max_waiting};
  s.serial.refresh = s.segment.refresh;
  const Status read = readers::serial_formats(s.serial_formats, s.serial);
  if (!read) return bad_setting("bad value for serial.formats: " + read.error().detail);
  if (s.serial.uses_db() && s.segment.marks_only)
    return bad_setting(
        R"(a serial with "store": "db" needs leafd's tables; turn segment.marks_only off)");
  if (!s.serial.uses_db() || !has_shared_counters_and_own_file(s)) return {};
  return bad_setting(
      R"(a serial with "store": "db" needs a database that all nodes share; set db to one)");
}

}  // namespace

std::vector<std::string_view> setting_keys() {
  Settings unused;
  return mapped(settings_table(unused), &Setting::key);
}

Result<Settings> make_settings(const std::vector<Assignment>& assignments) {
  Settings settings;
  // More threads than this only contend for the cache.
  settings.threads = std::clamp(std::thread::hardware_concurrency(), 1U, 4U);

  const std::vector<Setting> known = settings_table(settings);
  for (const Assignment& given : assignments) {
    if (given.is_foreign) {
      settings.warnings.push_back(fmt::format(
          "{} in {} is no setting of Leaf's or leafd's, and is ignored",
          given.key.empty() ? "a key without a value" : in_quotes(given.key), given.origin));
      continue;
    }
    const auto setting = std::ranges::find(known, given.key, &Setting::key);
    if (setting == known.end()) {
      return bad_setting("unknown setting {} in {}; the settings are {}", in_quotes(given.key),
                         given.origin, joined(setting_keys()));
    }
    if (const Status read = setting->read(trim(given.value)); !read) {
      return bad_setting("bad value for {} in {}: {}", given.key, given.origin,
                         read.error().detail);
    }
    settings.given[given.key] = trim(given.value);
  }
  for (const auto complete : {check_tls, check_segment_source, choose_state_dir, complete_stores,
                              complete_registry, complete_redis, complete_serials}) {
    TRY(complete(settings));
  }
  return settings;
}

std::vector<std::string_view> changes_that_need_restart(const Settings& running,
                                                        const Settings& fresh) {
  Settings unused;
  std::vector<std::string_view> keys;
  for (const Setting& setting : settings_table(unused)) {
    const std::string key(setting.key);
    const bool was_set = running.given.contains(key);
    const bool is_set = fresh.given.contains(key);
    const bool differs = was_set && is_set && running.given.at(key) != fresh.given.at(key);
    if ((was_set != is_set && setting.reload != Reload::applies) ||
        (differs && setting.reload == Reload::needs_restart))
      keys.push_back(setting.key);
  }
  return keys;
}

}  // namespace leafd
