#pragma once

#include "stores/backend.h"
#include "stores/mysql/url.h"

namespace leafd::mysql {

// The backend for MySQL and MariaDB. It keeps counters and worker ids.
Result<BackendPointer> open_backend(std::string_view url, const StoreOptions& options);

// One backend for each ticket server, in the same order. They refuse to work if the IDs of two
// servers could overlap. If one of the URLs is that of `db`, its backend is `db` itself.
Result<std::vector<BackendPointer>> open_ticket_servers(const std::vector<std::string>& urls,
                                                        const StoreOptions& options,
                                                        const BackendPointer& db);

}  // namespace leafd::mysql
