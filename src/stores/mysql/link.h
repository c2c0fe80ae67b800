#pragma once

#include "stores/mysql/session.h"
#include "stores/sql/link.h"

namespace leafd::mysql {

// Returns a link to whichever server `primary` finds.
SqlLinkPointer open_link(const Primary& primary);

}  // namespace leafd::mysql
