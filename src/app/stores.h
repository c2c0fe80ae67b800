#pragma once

#include "app/settings.h"
#include "segment/guarded_source.h"
#include "store/mysql/primary_finder.h"
#include "store/tag_store.h"

namespace leafd::app {

// One of the places that ranges come from. Only ticket servers make more than one.
struct StoreName {
  std::string description;
  MarkScope scope;
};

struct Store : StoreName {
  TagStoreFactory open;
};

// It opens nothing.
std::vector<StoreName> store_names(const Settings& settings);

// The stores that the settings name. Only SQLite is opened at once.
Result<std::vector<Store>> configured_stores(const Settings& settings,
                                             mysql::PrimaryFinders& primaries);
// For a command, which follows the node's verdicts on primaries but saves none.
Result<std::vector<Store>> configured_stores(const Settings& settings);

struct GuardedStores {
  RangeSourceFactory open;
  std::map<std::string, std::shared_ptr<const Marks>> marks;  // By the name of their file.
};

// What the cache draws from: each store behind its guard, and all of them behind failover. The
// caller must hold the state directory's lock.
Result<GuardedStores> guard_stores(const Settings& settings, const std::vector<Store>& stores,
                                   GuardEvents& events);

// Lists the tags for a command. If the tables have just been created, it waits until nodes would
// use them.
Result<std::vector<TagRow>> list_when_settled(TagStore& store);

// Calls `write` for a few hundred items at a time, until it fails.
template <typename T>
Status in_batches(std::span<const T> items,
                  const std::function<Status(std::span<const T>)>& write) {
  constexpr std::size_t batch_size = 500;
  for (std::size_t at = 0; at < items.size(); at += batch_size) {
    Status written = write(items.subspan(at, std::min(batch_size, items.size() - at)));
    if (!written) return written;
  }
  return {};
}

// A statement for the store where that has a step, and else the setting.
std::string how_to_set_step(const Settings& settings, const std::string& tag, std::int64_t step);

Error segments_off();

}  // namespace leafd::app
