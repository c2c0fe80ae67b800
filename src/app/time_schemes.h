#pragma once

#include "app/settings.h"
#include "snowflake/service.h"
#include "store/mysql/primary_finder.h"
#include "store/tag_store.h"

namespace leafd::app {

// The snowflake or the uid scheme, on the registry that the settings name. The caller must hold the
// state directory's lock.
Result<std::unique_ptr<snowflake::Service>> open_scheme(const Settings& settings,
                                                        const snowflake::Options& options,
                                                        mysql::PrimaryFinders& primaries);

// Where worker ids come from, unless the registry is off.
std::string describe_registry(const Settings& settings);

// For `leafd doctor`. It takes no worker id.
std::vector<Finding> examine_scheme(const Settings& settings, const snowflake::Options& options);

}  // namespace leafd::app
