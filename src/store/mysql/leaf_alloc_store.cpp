#include "store/mysql/leaf_alloc_store.h"

#include <fmt/core.h>

#include "store/mysql/checkup.h"
#include "store/mysql/primary_finder.h"
#include "store/mysql/session.h"
#include "store/mysql/tag_query.h"

namespace leafd::mysql {
namespace {

constexpr const char* update_nothing = "EXPLAIN UPDATE leaf_alloc SET max_id = 0 WHERE FALSE";

class LeafAllocStore final : public TagStore {
 public:
  explicit LeafAllocStore(std::shared_ptr<PrimaryFinder> finder) : session_(std::move(finder)) {}

  Status ping() override { return session_.execute("DO 0"); }

  Result<std::vector<TagRow>> list() override {
    // Writes nothing, but shows a missing grant at the start and not at the first request.
    const Status writable = session_.execute(update_nothing);
    if (!writable) return writable.error();
    return tags_.list(session_);
  }

  Result<std::optional<TagRow>> find(const std::string& tag) override {
    return tags_.find(session_, tag);
  }

  Status add(const TagRow& row) override {
    // Not INSERT IGNORE, which would cut a long name short.
    return session_.execute(
        fmt::format("INSERT INTO leaf_alloc (biz_tag, max_id, step) VALUES ({}, {}, {}) "
                    "ON DUPLICATE KEY UPDATE step = step",
                    literal(row.name), row.max_id, row.step));
  }

  Status set_step(const std::string& tag, std::int64_t step) override {
    return session_.execute(
        fmt::format("UPDATE leaf_alloc SET step = {} WHERE biz_tag = {}", step, literal(tag)));
  }

  Status set_options(const std::string& tag, const TagOptions& options) override {
    return write_options(session_, tag, options);
  }

  Checkup examine() override {
    return mysql::examine(
        session_,
        {"leaf_alloc", "biz_tag", "max_id", {"SELECT * FROM leaf_alloc LIMIT 0", update_nothing}});
  }

  Result<std::optional<Range>> reserve_from(const std::string& tag, std::int64_t count,
                                            std::int64_t floor) override {
    // One statement both advances the row and remembers the value, so it is atomic on MyISAM too,
    // and no lock is held while the reply travels.
    const Result<Rows> rows = session_.run({
        fmt::format("UPDATE leaf_alloc SET max_id = LAST_INSERT_ID(max_id + {}) "
                    "WHERE biz_tag = {} AND step > 0 AND max_id BETWEEN {} AND {}",
                    count, literal(tag), floor, int64_max - count),
        "SELECT ROW_COUNT(), LAST_INSERT_ID()",
    });
    if (!rows) return rows.error();
    // Unless exactly one row changed, LAST_INSERT_ID() is a value that someone else owns.
    if (rows->size() != 1 || integer(rows->front().at(0)) != 1) return std::optional<Range>();
    return std::optional(Range{.first = integer(rows->front().at(1)) - count, .count = count});
  }

  Status lift(const std::string& tag, std::int64_t floor, std::int64_t /*gap*/) override {
    return session_.execute(
        fmt::format("UPDATE leaf_alloc SET max_id = {0} WHERE biz_tag = {1} AND max_id < {0}",
                    floor, literal(tag)));
  }

  Origin origin() const override { return session_.origin(); }

 private:
  Session session_;
  // The join supplies update_time to a table that lacks it, and otherwise does nothing.
  TagQuery tags_{
      "SELECT biz_tag, max_id, step, FLOOR(UNIX_TIMESTAMP(update_time)) FROM leaf_alloc "
      "NATURAL LEFT JOIN (SELECT CAST(NULL AS DATETIME) AS update_time) AS spare",
      "biz_tag"};
};

}  // namespace

TagStoreFactory leaf_alloc_stores(const MysqlUrl& url) {
  return [finder = std::make_shared<PrimaryFinder>(url)] {
    return std::make_shared<LeafAllocStore>(finder);
  };
}

}  // namespace leafd::mysql
