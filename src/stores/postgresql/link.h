#pragma once

#include "stores/sql/link.h"
#include "stores/sql/primary_finder.h"

namespace leafd::postgresql {

SqlLinkPointer open_link(std::shared_ptr<PrimaryFinder> primary);

}  // namespace leafd::postgresql
