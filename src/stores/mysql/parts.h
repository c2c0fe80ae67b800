#pragma once

#include "stores/backend.h"
#include "stores/mysql/connection.h"
#include "stores/mysql/ticket_classes.h"
#include "stores/sql/checkup.h"

// What the files of this folder supply to the backend, and to each other.
namespace leafd::mysql {

// Returns the hosts of `url`, whose connections refuse a server that is not a writable primary.
SqlHosts hosts_of(const SqlUrl& url);

// The names of a table that holds counters: leaf_alloc, or a stub table.
struct TableShape {
  std::string name;
  std::string tag_column;
  std::string counter_column;
  std::string setting;  // The setting that names the table, for error messages.
  bool is_stub = false;
};

inline TableShape leaf_alloc_shape(std::string name) {
  return {std::move(name), "biz_tag", "max_id", "segment.table"};
}

inline TableShape stub_shape(const StubTable& table) {
  return {table.name, table.name_column, table.id_column, "stub.table", /*is_stub=*/true};
}

// `columns` is the SQL select list for a tag's name, max_id and step.
std::shared_ptr<CounterTable> counter_table(const SqlUrl& url, TableShape shape,
                                            std::string columns, bool keeps_stamps);

// Fails with bad_schema if `table` is missing but another table may hold the counters, judging by
// its name or its columns. Creating `table` next to that one would restart every tag.
Status check_no_lookalike(SqlLink& link, const SqlUrl& url, const TableShape& table);

// Returns a link to whichever server `primary` finds.
SqlLinkPointer open_link(const Primary& primary);

// Queries information_schema about one table.
std::string select_about(std::string_view columns, std::string_view view, std::string_view table);

// Creates the database and those tables of sql/ that are missing, and changes nothing that exists.
// `counters` is the table of the tags, if the database keeps them. It fails if a similar table
// exists in its place; see check_no_lookalike().
Status create_schema(const SqlUrl& url, const std::optional<TableShape>& counters);

// The same for the tables that hold no counters of tags.
Status create_own_tables(SqlLink& link);

// Returns a factory of stores that reserve ranges from Leaf's table, under the name in `options`.
TagStoreFactory leaf_alloc_stores(const Primary& primary, const StoreOptions& options = {});

// Returns a factory of stores that reserve ranges from a stub table. Other programs may keep taking
// single tickets from that table with REPLACE INTO. The table has no step column, so every tag uses
// the default. If there are several ticket servers, `place` is this one's index in `servers`.
TagStoreFactory stub_stores(
    const Primary& primary, const StoreOptions& options,
    std::shared_ptr<TicketClasses> servers = std::make_shared<TicketClasses>(),
    std::size_t place = 0);

// Implements Backend::read_key_column(). `name` is TABLE.COLUMN or DATABASE.TABLE.COLUMN.
Result<KeyColumn> read_key_column(SqlSession& session, std::string_view name);

// See ServerCheckup.
std::vector<Finding> examine(const Primary& primary, const TableShape& table, const Probe& probe);

}  // namespace leafd::mysql
