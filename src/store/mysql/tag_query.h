#pragma once

#include "segment/range_store.h"
#include "store/mysql/session.h"

namespace leafd::mysql {

// Reads tags with a SELECT whose columns are name, max_id and step.
class TagQuery {
 public:
  TagQuery(std::string select, std::string name_column)
      : select_(std::move(select)), name_column_(std::move(name_column)) {}

  Result<std::vector<TagRow>> list(Session& session) const;
  Result<std::optional<TagRow>> find(Session& session, const std::string& tag) const;

 private:
  std::string select_;
  std::string name_column_;
};

}  // namespace leafd::mysql
