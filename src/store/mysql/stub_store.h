#pragma once

#include "store/mysql/catalog.h"
#include "store/tag_store.h"

namespace leafd::mysql {

struct StubTable {
  std::string name = "sequence_id";
  std::string id_column = "id";
  std::string name_column = "service_name";
};

inline CounterTable to_counter_table(const StubTable& table) {
  return {table.name, table.name_column, table.id_column, "stub.table", /*is_stub=*/true};
}

// Ranges from a REPLACE INTO stub table, which other programs may still draw single tickets from.
// There is one factory per server, and all refuse to work if two servers' IDs could overlap. The
// table has no step, so `step` stands in for every tag.
std::vector<TagStoreFactory> stub_stores(const std::vector<std::shared_ptr<PrimaryFinder>>& servers,
                                         const StubTable& table, std::int64_t step);

}  // namespace leafd::mysql
