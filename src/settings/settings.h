#pragma once

#include <spdlog/common.h>

#include "schemes/code/format.h"
#include "schemes/segment/segment_options.h"
#include "schemes/snowflake/options.h"
#include "settings/tokens.h"
#include "stores/redis/url.h"
#include "stores/zookeeper/backend.h"

namespace leafd {

enum class SegmentSource { leaf_alloc, stub, redis, off };
enum class Registry { db, zookeeper, fixed, off };

// Everything that can be set, with its default. docs/settings.md explains each.
struct Settings {
  HostPort listen{"127.0.0.1", 8080};
  std::string db = "sqlite:";
  std::string db_password_file;
  StoreOptions stores;
  std::int64_t threads = 1;
  spdlog::level::level_enum log_level = spdlog::level::info;
  bool log_as_json = false;
  std::int64_t max_connections = 20'000;
  std::chrono::seconds transfer_timeout{10};
  std::chrono::seconds idle_timeout{75};
  std::chrono::seconds drain_time{0};
  std::string tls_certificate;
  std::string tls_key;
  std::string tls_client_ca;
  std::vector<Token> tokens;
  std::int64_t max_tags_in_metrics = 1000;
  SegmentSource source = SegmentSource::leaf_alloc;
  SegmentOptions segment;
  std::vector<std::string> stub_servers;
  Registry registry = Registry::db;
  std::int64_t worker_id = -1;
  zookeeper::Membership zookeeper;
  snowflake::Options snowflake;
  snowflake::Options uid{
      .scheme = "uid", .layout = snowflake::uid_layout, .max_borrow_ms = 86'400'000};
  RedisUrl redis;
  std::string redis_password_file;
  std::string serial_formats = "[]";
  serial::Options serial;
  Replaceable<code::Formats> codes;

  // The text of each setting that was given, by its key. It may hold passwords.
  std::map<std::string, std::string> given;
  std::vector<std::string> warnings;  // For the log and for `leafd doctor`.
};

// One value given to one key, and where: a file, a variable or a flag.
struct Assignment {
  std::string key;
  std::string value;
  std::string origin;
  bool is_foreign = false;  // The key is for another program that shares the file.
};

std::vector<std::string_view> setting_keys();

// Applies the assignments in order, so the last one wins. Then fills in what follows from them.
Result<Settings> make_settings(const std::vector<Assignment>& assignments);

// Returns the keys in which `fresh` differs from a running node's settings, except for those that a
// reload can change.
std::vector<std::string_view> changes_that_need_restart(const Settings& running,
                                                        const Settings& fresh);

}  // namespace leafd
