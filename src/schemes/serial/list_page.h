#pragma once

#include "schemes/serial/lister.h"

// The query and the reply of /api/serial/list/<name>.
namespace leafd::serial {

struct ListRequest {
  PageQuery page;
  bool is_csv = false;
  bool wants_all = false;  // It gave no limit, so a file that is cut short would mislead.
};

Result<ListRequest> read_list_request(const std::string& name, std::string_view query);

// Fails unless the format has a list, and all that the request filters by.
Status check_list_request(const ListRequest& request, const Format& format);

Result<Receipt> write_list(const ListRequest& request, const Format& format,
                           const std::vector<Entry>& entries);

}  // namespace leafd::serial
