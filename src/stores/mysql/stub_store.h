#pragma once

#include "stores/mysql/catalog.h"
#include "stores/mysql/ticket_servers.h"
#include "stores/tag_store.h"

namespace leafd::mysql {

inline CounterTable to_counter_table(const StubTable& table) {
  return {table.name, table.name_column, table.id_column, "stub.table", /*is_stub=*/true};
}

// Ranges from a REPLACE INTO stub table, which other programs may still draw single tickets from.
// The table has no step, so `step` stands in for every tag. The server is the one at `place` among
// `servers`, if there are several.
TagStoreFactory stub_stores(
    std::shared_ptr<PrimaryFinder> primary, const StubTable& table, std::int64_t step,
    std::shared_ptr<TicketServers> servers = std::make_shared<TicketServers>(),
    std::size_t place = 0);

}  // namespace leafd::mysql
