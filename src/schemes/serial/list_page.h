#pragma once

#include "schemes/serial/request.h"
#include "schemes/serial/tables.h"

// The query and the reply of /api/serial/list/<name>.
namespace leafd::serial {

// One page of a list. `filter` chooses a series, the period of a date, or one key.
struct PageQuery {
  std::string name;
  Request filter;
  std::int64_t offset = 0;
  std::int64_t limit = 0;
  bool is_csv = false;
};

Result<PageQuery> read_page_query(const std::string& name, std::string_view query);

// Fails unless the format has a list, and all that the query filters by.
Status check_page_query(const PageQuery& page, const Format& format);

Result<Receipt> write_list(const PageQuery& page, const Format& format,
                           const std::vector<Entry>& entries);

}  // namespace leafd::serial
