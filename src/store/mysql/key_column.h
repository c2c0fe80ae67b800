#pragma once

#include "store/mysql/session.h"

namespace leafd::mysql {

// A column of an application's own table, whose keys a tag is to supply from now on.
struct KeyColumn {
  std::int64_t first_free = 1;  // Above every key, and above those that AUTO_INCREMENT has spent.
  bool is_auto_increment = false;
  std::string type;
  std::int64_t highest_key = int64_max;  // What that type can hold.
};

// `name` is TABLE.COLUMN or DATABASE.TABLE.COLUMN.
Result<KeyColumn> read_key_column(Session& session, std::string_view name);

}  // namespace leafd::mysql
