#pragma once

#include "stores/mysql/session.h"
#include "stores/sql_link.h"

namespace leafd::mysql {

// Returns a link to whichever server `primary` finds.
SqlLinkPointer open_link(std::shared_ptr<PrimaryFinder> primary);

}  // namespace leafd::mysql
