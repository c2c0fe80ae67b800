#pragma once

#include "stores/backend.h"
#include "stores/mysql/connection.h"
#include "stores/mysql/ticket_classes.h"
#include "stores/sql/session.h"
#include "stores/sql/tag_tables.h"

// What the files of this folder supply to the backend, and to each other.
namespace leafd::mysql {

// Returns the hosts of `url`, whose connections refuse a server that is not a writable primary.
SqlHosts hosts_of(const SqlUrl& url);

inline TableShape stub_shape(const StoreOptions& options) {
  const auto& [name, id_column, name_column] = options.stub;
  return {name, name_column, id_column, "stub.table", /*is_stub=*/true, options.default_step};
}

// Leaf's table `leaf_alloc`, or a stub table.
// It is read in counter_table.cpp, changed in leaf_alloc.cpp, and examined in checkup.cpp.
class MysqlTable final : public CounterTable {
 public:
  using CounterTable::CounterTable;

 private:
  SqlLinkPointer open_link() const override;
  Result<Layout> read_layout(SqlLink& link) const override;
  std::string select_tags(const Layout& layout, std::vector<std::string> texts) const override;
  std::string insert_tag(const TagRow& row) const override;
  std::vector<std::string> change_rows(const SqlLink& link, std::span<const RowChange> changes,
                                       const Layout& layout, OnLock on_lock) const override;
  Result<std::vector<Finding>> examine_table(SqlLink& link, const Layout& layout) const override;
  Result<std::vector<Finding>> examine_server(SqlLink& link) const override;
};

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

// Returns a factory of stores that reserve ranges from a stub table. Other programs may keep taking
// single tickets from that table with REPLACE INTO. If there are several ticket servers, `place` is
// this one's index in `servers`.
TagStoreFactory stub_stores(
    const Primary& primary, const StoreOptions& options,
    std::shared_ptr<TicketClasses> servers = std::make_shared<TicketClasses>(),
    std::size_t place = 0);

// Implements Backend::read_key_column(). `name` is TABLE.COLUMN or DATABASE.TABLE.COLUMN.
Result<KeyColumn> read_key_column(SqlSession& session, std::string_view name);

}  // namespace leafd::mysql
