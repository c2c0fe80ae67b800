#pragma once

#include "store/mysql/session.h"
#include "store/tag_store.h"

namespace leafd::mysql {

struct CounterTable {
  std::string name;
  std::string tag_column;
  std::string counter_column;
  std::vector<std::string> probes;  // These need the grants that serving needs, and write nothing.
};

Checkup examine(Session& session, const CounterTable& table);

}  // namespace leafd::mysql
