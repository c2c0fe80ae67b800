#pragma once

#include "stores/mysql/catalog.h"
#include "stores/mysql/ticket_servers.h"
#include "stores/tag_store.h"

namespace leafd::mysql {

inline CounterTable to_counter_table(const StubTable& table) {
  return {table.name, table.name_column, table.id_column, "stub.table", /*is_stub=*/true};
}

// Returns a factory of stores that reserve ranges from a stub table. Other programs may keep taking
// single tickets from that table with REPLACE INTO. The table has no step column, so every tag uses
// `step`. If there are several ticket servers, `place` is this one's index in `servers`.
TagStoreFactory stub_stores(
    const Primary& primary, const StubTable& table, std::int64_t step,
    std::shared_ptr<TicketServers> servers = std::make_shared<TicketServers>(),
    std::size_t place = 0);

}  // namespace leafd::mysql
