#pragma once

#include <mutex>

#include "stores/postgresql/connection.h"
#include "stores/sql/session.h"

namespace leafd::postgresql {

// Which of the optional tables and columns exist.
struct Layout {
  std::int64_t highest_counter = int64_max;  // The highest value that max_id can hold.
  bool has_update_time = true;
  bool has_options = true;
  bool has_stamps = true;

  bool operator==(const Layout&) const = default;
};

inline constexpr const char* no_options_advice =
    "leaf_tag_option is missing, so no tag has an id_limit or another option of its own; if one "
    "should, run `leafd init-db`";
inline constexpr const char* no_stamps_advice =
    "leaf_alloc_stamp is missing, so a node that has lost its state directory cannot notice a "
    "restore; run `leafd init-db`";

// Checks the tables of tags in one database, and caches their Layout. The store instances of all
// threads share ownership of one catalog. Thread-safe.
class Catalog {
 public:
  Catalog(DatabaseUrl url, std::string table) : url_(std::move(url)), table_(std::move(table)) {}

  const DatabaseUrl& url() const { return url_; }
  const std::string& table() const { return table_; }

  // Returns the result of the last successful survey, or at first the layout that init-db makes.
  Layout layout() const;

  // A survey is two statements, which can share a round trip with others. accept() takes their
  // results, and fails if the tables are unusable or a dump may be loading into them.
  std::vector<std::string> survey_statements() const;
  Result<Layout> accept(std::span<const Rows> survey, SqlSession& session);

  // Fails if the counter table is missing but another table may hold the counters, judging by its
  // name or its columns. Creating the table next to that one would restart every tag.
  Status check_no_lookalike(SqlSession& session) const;

 private:
  Result<Layout> read_columns(const Rows& columns) const;

  const DatabaseUrl url_;
  const std::string table_;
  mutable std::mutex mutex_;
  std::optional<Layout> layout_;
};

}  // namespace leafd::postgresql
