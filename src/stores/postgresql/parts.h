#pragma once

#include "stores/backend.h"
#include "stores/postgresql/connection.h"
#include "stores/sql/checkup.h"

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

// Returns the table `name`, which must have the columns of Leaf's `leaf_alloc`.
std::shared_ptr<CounterTable> counter_table(const SqlUrl& url, const std::string& name,
                                            bool keeps_stamps);

// Fails if that table is missing but another may hold the counters, judging by its name or its
// columns. Creating the table next to that one would restart every tag.
Status check_no_lookalike(SqlLink& link, const SqlUrl& url, const std::string& name);

// Creates those of leafd's tables that are missing, beside those that exist. That includes the
// table of counters only if `with_counters` is set.
Status create_schema(SqlLink& link, const std::string& counter_table, bool with_counters);

// See Backend::read_key_column(). `name` is TABLE.COLUMN or SCHEMA.TABLE.COLUMN.
Result<KeyColumn> read_key_column(SqlSession& session, std::string_view name);

// Returns a factory of stores that reserve ranges from Leaf's table, under the name in `options`.
TagStoreFactory leaf_alloc_stores(const Primary& primary, const StoreOptions& options);

// See ServerCheckup.
std::vector<Finding> examine(const Primary& primary, const std::string& table, const Probe& probe);

}  // namespace leafd::postgresql
