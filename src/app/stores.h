#pragma once

#include "app/settings.h"
#include "segment/guard.h"
#include "store/tag_store.h"

namespace leafd::app {

// One of the places that ranges come from. Only ticket servers make more than one.
struct Store {
  std::string description;
  MarkScope scope;
  TagStoreFactory open;
};

// The stores that the settings name. Only SQLite is opened at once.
Result<std::vector<Store>> configured_stores(const Settings& settings);

// What the cache draws from: each store behind its guard, and all of them behind failover. The
// caller must hold the state directory's lock.
Result<RangeSourceFactory> guarded_source(const Settings& settings,
                                          const std::vector<Store>& stores, GuardEvents& events);

// A statement for the store where that has a step, and else the setting.
std::string how_to_set_step(const Settings& settings, const std::string& tag, std::int64_t step);

Error segments_off();

}  // namespace leafd::app
