#pragma once

#include "stores/backend.h"
#include "stores/postgresql/connection.h"
#include "stores/sql/session.h"
#include "stores/sql/tag_tables.h"

// What the files of this folder supply to the backend, and to each other.
namespace leafd::postgresql {

// Returns the hosts of `url`, for a PrimaryFinder and its sessions. Each of their round trips is
// one transaction, and relies on no session state, so that it works through PgBouncer. It refuses a
// server that is not a writable primary, or on which `counter_table` or another of leafd's tables
// could lose commits.
SqlHosts hosts_of(const SqlUrl& url, const std::string& counter_table);

// Returns table_oids() of all of leafd's tables.
std::string own_table_oids(const std::string& counter_table);

// An SQL expression that names the server: its system identifier, which all physical copies share,
// and its timeline, which changes with a promotion or a point-in-time recovery. The timeline comes
// from the log file's name, because the control file learns of it only at the next checkpoint.
inline constexpr const char* server_name =
    "CASE WHEN NOT pg_is_in_recovery() THEN (SELECT system_identifier FROM pg_control_system()) || "
    "' ' || left(pg_walfile_name(pg_current_wal_lsn()), 8) END";

SqlLinkPointer open_link(const Primary& primary, const std::string& counter_table);

// A table with the columns of Leaf's `leaf_alloc`.
// It is read in counter_table.cpp, changed in leaf_alloc.cpp, and examined in checkup.cpp.
class PostgresqlTable final : public CounterTable {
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

// Fails if the table `name` is missing but another may hold the counters, judging by its name or
// its columns. Creating the table next to that one would restart every tag.
Status check_no_lookalike(SqlLink& link, const SqlUrl& url, const std::string& name);

// Creates those of leafd's tables that are missing, beside those that exist. That includes the
// table of counters only if `with_counters` is set.
Status create_schema(SqlLink& link, const std::string& counter_table, bool with_counters);

// See Backend::read_key_column(). `name` is TABLE.COLUMN or SCHEMA.TABLE.COLUMN.
Result<KeyColumn> read_key_column(SqlSession& session, std::string_view name);

}  // namespace leafd::postgresql
