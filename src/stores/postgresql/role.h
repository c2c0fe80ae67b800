#pragma once

#include "stores/postgresql/connection.h"

namespace leafd::postgresql {

// Returns the hosts of `url`, for a PrimaryFinder and its sessions. Each of their round trips is
// one transaction, and relies on no session state, so that it works through PgBouncer. It refuses a
// server that is not a writable primary, or on which `counter_table` or another of leafd's tables
// could lose commits.
SqlHosts hosts_of(const DatabaseUrl& url, const std::string& counter_table);

// Returns table_oids() of all of leafd's tables.
std::string own_table_oids(const std::string& counter_table);

// Returns an SQL expression for a positive number that identifies this copy of the tables. It
// changes with the server's timeline, and when a table is created again, truncated or rewritten.
std::string copy_number(const std::vector<std::string>& tables);

}  // namespace leafd::postgresql
