#pragma once

#include "stores/mysql/catalog.h"
#include "stores/mysql/stamps.h"

namespace leafd::mysql {

// Reads tags together with their options and stamps, if the database has those tables. Each store
// instance owns one. One thread at a time may use it, and `session` must outlive it.
class TagQuery {
 public:
  // `columns` is the SQL select list for a tag's name, max_id and step.
  TagQuery(Session& session, std::shared_ptr<Catalog> catalog, std::string columns)
      : session_(session), catalog_(std::move(catalog)), columns_(std::move(columns)) {}

  // See RangeStore.
  Result<std::vector<TagRow>> list();
  Result<std::vector<std::optional<TagRow>>> find(std::span<const std::string> tags);

  // These describe the last read.
  const Layout& layout() const { return layout_; }
  const Glance& glance() const { return glance_; }
  const StampedTable& table() const { return table_; }

  Status write_options(const std::string& tag, const TagOptions& options);

 private:
  // Reads all tags if `tags` is empty.
  Result<std::vector<TagRow>> read(std::span<const std::string> tags);
  std::vector<std::string> statements_for(std::span<const std::string> tags) const;
  Result<std::vector<TagRow>> combine(const std::vector<Rows>& answers) const;

  Session& session_;
  const std::shared_ptr<Catalog> catalog_;
  const std::string columns_;
  Layout layout_;
  Glance glance_;
  StampedTable table_{catalog_->table().name, {}};
};

}  // namespace leafd::mysql
