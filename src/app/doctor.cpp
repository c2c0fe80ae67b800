#include "app/doctor.h"

#include <fmt/core.h>

#include "app/stores.h"
#include "app/time_schemes.h"
#include "base/state_dir.h"
#include "base/text.h"
#include "segment/refill.h"
#include "store/redis/server.h"

namespace leafd::app {
namespace {

using Level = Finding::Level;

void check_headroom(const TagRow& row, std::int64_t column_limit, std::vector<Finding>& findings) {
  const std::int64_t limit = std::min(highest_id(row.options), column_limit);
  if (row.max_id <= limit - limit / 10) return;
  const std::int64_t left = row.max_id > limit ? 0 : limit - row.max_id + 1;
  findings.push_back({left > 0 ? Level::warning : Level::failure, "headroom",
                      fmt::format("tag {} has {} IDs left up to {}; widen the columns that hold "
                                  "them and raise any id_limit, or move to a new tag",
                                  in_quotes(row.name), left, limit)});
}

void check_rows(TagStore& store, Checkup& checkup) {
  std::vector<Finding>& findings = checkup.findings;
  const Result<std::vector<TagRow>> rows = store.list();
  if (!rows) return findings.push_back({Level::failure, "rows", rows.error().detail});
  if (rows->empty())
    return findings.push_back(
        {Level::warning, "rows", "there are no tags; add one with `leafd tag add NAME`"});

  std::size_t before = findings.size();
  for (const TagRow& row : *rows) {
    if (const Status sound = check_row(row); !sound)
      findings.push_back({Level::failure, "rows", sound.error().detail});
  }
  if (findings.size() == before)
    findings.push_back({Level::ok, "rows", fmt::format("{}, all sound", rows->size())});

  before = findings.size();
  for (const TagRow& row : *rows) check_headroom(row, checkup.highest_id, findings);
  if (findings.size() == before)
    findings.push_back({Level::ok, "headroom", "every tag has a tenth of its IDs or more left"});
}

bool is_failure(const Finding& finding) {
  return finding.level == Level::failure;
}

// Returns the number of failures.
std::int64_t print(const std::vector<Finding>& findings) {
  for (const auto& [level, topic, text] : findings) {
    constexpr std::array labels{"ok", "WARN", "FAIL"};
    fmt::print("  {:<5} {:<12} {}\n", labels.at(static_cast<std::size_t>(level)), topic, text);
  }
  return std::ranges::count_if(findings, is_failure);
}

}  // namespace

Status doctor(const Settings& settings) {
  const Result<std::vector<Store>> stores = configured_stores(settings);
  if (!stores) return stores.error();
  if (stores->empty() && settings.registry == Registry::off && !settings.redis.is_set())
    return segments_off();
  if (settings.registry == Registry::db && std::holds_alternative<SqliteUrl>(settings.db)) {
    if (Status created = create_state_dir(settings.state_dir); !created) return created;
  }
  std::int64_t failures = 0;
  for (const Store& configured : *stores) {
    fmt::print("{}\n", configured.description);
    const std::shared_ptr<TagStore> store = configured.open();
    Checkup checkup = store->examine();
    if (std::ranges::none_of(checkup.findings, is_failure)) check_rows(*store, checkup);
    failures += print(checkup.findings);
  }
  for (const snowflake::Options* options : {&settings.snowflake, &settings.uid}) {
    if (settings.registry == Registry::off) break;
    fmt::print("{} IDs, with worker ids from {}\n", options->scheme, describe_registry(settings));
    failures += print(examine_scheme(settings, *options));
  }
  if (settings.redis.is_set()) {
    fmt::print("serials and locks on {}\n", describe(settings.redis));
    failures += print(redis::examine(settings.redis, redis::Use::serials_and_locks));
  }
  std::fflush(stdout);
  if (failures == 0) return {};
  return Error{ErrorCode::store_unavailable, fmt::format("{} of the checks failed", failures)};
}

}  // namespace leafd::app
