#pragma once

#include "segment/range_store.h"
#include "store/mysql/session.h"

namespace leafd::mysql {

// Reads tags with a SELECT whose columns are name, max_id, step and Unix time, and adds their rows
// of leaf_tag_option if that table exists and the user can see it.
class TagQuery {
 public:
  TagQuery(std::string select, std::string name_column)
      : select_(std::move(select)), name_column_(std::move(name_column)) {}

  Result<std::vector<TagRow>> list(Session& session);
  Result<std::optional<TagRow>> find(Session& session, const std::string& tag);

 private:
  Result<std::vector<TagRow>> read(Session& session, const std::optional<std::string>& tag);

  std::string select_;
  std::string name_column_;
  bool has_options_ = false;  // As of the last answer.
};

Status write_options(Session& session, const std::string& tag, const TagOptions& options);

}  // namespace leafd::mysql
