#pragma once

#include "stores/backend.h"
#include "stores/mysql/url.h"

namespace leafd::mysql {

// Returns the backend for MySQL and MariaDB, which keeps everything but locks. `options` must
// outlive it.
Result<BackendPointer> open_backend(std::string_view url, const StoreOptions& options);

// Starts the driver, which otherwise starts with the first connection. That sets SIGPIPE to
// ignored.
void start_driver();

// Returns one backend for each ticket server, in the order of `urls`. Their stores return errors if
// two servers could issue the same ID. If one of the URLs is that of `db`, then `db` itself is
// turned into a ticket server and returned in that position.
Result<std::vector<BackendPointer>> open_ticket_servers(const std::vector<std::string>& urls,
                                                        const StoreOptions& options,
                                                        const BackendPointer& db);

}  // namespace leafd::mysql
