#include "store/sqlite/sqlite_store.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "base/clock.h"
#include "segment/clock_floor.h"
#include "store/sqlite/database.h"

namespace leafd::sqlite {
namespace {

// A column of SQLite can hold any type.
std::int64_t integer(sqlite3_stmt* row, int column) {
  return sqlite3_column_type(row, column) == SQLITE_INTEGER ? sqlite3_column_int64(row, column)
                                                            : -1;
}

template <typename T>
std::optional<T> option(sqlite3_stmt* row, int column) {
  if (sqlite3_column_type(row, column) == SQLITE_NULL) return std::nullopt;
  return static_cast<T>(integer(row, column));
}

// The join supplies the last two options to a table that lacks them, and otherwise does nothing.
const std::string select_tags =
    "SELECT tag.biz_tag, max_id, step, CAST(strftime('%s', update_time) AS INTEGER), max_step, "
    "strict_order, id_limit, clock_floor, safety_gap FROM leaf_alloc AS tag "
    "LEFT JOIN leaf_tag_option AS option ON option.biz_tag = tag.biz_tag "
    "NATURAL LEFT JOIN (SELECT NULL AS clock_floor, NULL AS safety_gap)";

TagRow to_tag(sqlite3_stmt* row) {
  const auto* name = static_cast<const char*>(sqlite3_column_blob(row, 0));
  return {.name = std::string(name, name + sqlite3_column_bytes(row, 0)),
          .max_id = integer(row, 1),
          .step = integer(row, 2),
          .options = {.max_step = option<std::int64_t>(row, 4),
                      .strict_order = option<bool>(row, 5),
                      .id_limit = option<std::int64_t>(row, 6),
                      .clock_floor = option<bool>(row, 7),
                      .safety_gap = option<std::int64_t>(row, 8)},
          .updated = integer(row, 3)};
}

Status add_option_columns(Database& db) {
  return db.transact([&] {
    Status status;
    for (const auto& [name, type] :
         {std::pair("clock_floor", "BOOLEAN"), {"safety_gap", "BIGINT"}}) {
      bool exists = false;
      if (status) {
        status = db.query("SELECT 1 FROM pragma_table_info('leaf_tag_option') WHERE name = ?1",
                          name, {}, [&](auto /*row*/) { exists = true; });
      }
      if (status && !exists)
        status = db.query(fmt::format("ALTER TABLE leaf_tag_option ADD {} {}", name, type), {}, {});
    }
    return status;
  });
}

// All threads share one instance.
class SqliteStore final : public TagStore {
 public:
  explicit SqliteStore(std::shared_ptr<Database> db) : db_(std::move(db)) {}

  Status ping() override { return {}; }

  Result<std::vector<TagRow>> list() override {
    std::vector<TagRow> tags;
    // A listing that fails is what makes a node unready.
    Status status = db_->check_writable();
    if (status)
      status = db_->query(select_tags, {}, {}, [&](auto row) { tags.push_back(to_tag(row)); });
    if (!status) return status.error();
    return tags;
  }

  Result<std::vector<std::optional<TagRow>>> find(std::span<const std::string> tags) override {
    std::vector<std::optional<TagRow>> found;
    for (const std::string& tag : tags) {
      found.emplace_back();
      const Status status = db_->query(select_tags + " WHERE tag.biz_tag = ?1", tag, {},
                                       [&](auto row) { found.back() = to_tag(row); });
      if (!status) return status.error();
    }
    return found;
  }

  Status add(const TagRow& row) override {
    return db_->query(
        "INSERT OR IGNORE INTO leaf_alloc (biz_tag, max_id, step) VALUES (?1, ?2, ?3)", row.name,
        {row.max_id, row.step});
  }

  Status set_step(const std::string& tag, std::int64_t step) override {
    return db_->query("UPDATE leaf_alloc SET step = ?2 WHERE biz_tag = ?1", tag, {step});
  }

  Status set_options(const std::string& tag, const TagOptions& options) override {
    if (!options.clock_floor && !options.safety_gap) {
      return db_->query(
          "REPLACE INTO leaf_tag_option (biz_tag, max_step, strict_order, id_limit) "
          "VALUES (?1, ?2, ?3, ?4)",
          tag, {options.max_step, options.strict_order, options.id_limit});
    }
    if (Status added = add_option_columns(*db_); !added) return added;
    return db_->query(
        "REPLACE INTO leaf_tag_option (biz_tag, max_step, strict_order, id_limit, "
        "clock_floor, safety_gap) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
        tag,
        {options.max_step, options.strict_order, options.id_limit, options.clock_floor,
         options.safety_gap});
  }

  std::vector<Finding> examine() override {
    using Level = Finding::Level;
    bool is_whole = false;
    Status status = db_->query("SELECT quick_check = 'ok' FROM pragma_quick_check", {}, {},
                               [&](auto row) { is_whole = integer(row, 0) == 1; });
    if (status) status = db_->query("UPDATE leaf_alloc SET step = step WHERE FALSE", {}, {});
    if (!status) return {{Level::failure, "file", status.error().detail}};
    if (!is_whole)
      return {{Level::failure, "file", "it is damaged; restore it, and run `leafd recover`"}};
    return {{Level::ok, "file", "it is whole and writable, and every commit is synced"}};
  }

  PerTag<std::optional<Range>> reserve(std::span<const Claim> claims) override {
    std::vector<Result<std::optional<Range>>> ranges;
    const Status committed = db_->transact([&]() -> Status {
      for (const Claim& claim : claims) {
        if (!ranges.emplace_back(advance(claim))) return ranges.back().error();
      }
      return {};
    });
    if (!committed) return committed.error();
    return ranges;
  }

  PerTag<std::monostate> lift(std::span<const Lift> lifts) override {
    const Status committed = db_->transact([&]() -> Status {
      for (const Lift& lift : lifts) {
        if (Status raised = raise(lift.tag, lift.to); !raised) return raised;
      }
      return {};
    });
    if (!committed) return committed.error();
    return std::vector<Status>(lifts.size());
  }

  StoreView view() const override { return {.origin = 0, .unix_us = unix_us()}; }

 private:
  // It runs inside a transaction.
  Result<std::optional<Range>> advance(const Claim& claim) {
    std::int64_t first = -1;
    const Status read = db_->query("SELECT max_id FROM leaf_alloc WHERE biz_tag = ?1 AND step > 0",
                                   claim.tag, {}, [&](auto row) { first = integer(row, 0); });
    if (!read) return read.error();
    if (first < claim.lowest) return std::optional<Range>();
    const std::int64_t count = claim.clock_limit
                                   ? std::min(floor_time(unix_us()), *claim.clock_limit) - first
                                   : claim.count;
    if (count <= 0 || first > int64_max - count) return std::optional<Range>();
    if (Status raised = raise(claim.tag, first + count); !raised) return raised.error();
    return std::optional(Range{first, count});
  }

  Status raise(const std::string& tag, std::int64_t max_id) {
    return db_->query(
        "UPDATE leaf_alloc SET max_id = ?2, update_time = CURRENT_TIMESTAMP WHERE biz_tag = ?1 AND "
        "max_id < ?2",
        tag, {max_id});
  }

  const std::shared_ptr<Database> db_;
};

}  // namespace

Result<TagStoreFactory> open_stores(const std::filesystem::path& file) {
  const auto db = Database::open(file);
  if (!db) return db.error();
  return TagStoreFactory([store = std::make_shared<SqliteStore>(*db)] { return store; });
}

Status create_schema(const std::filesystem::path& file) {
  const auto db = Database::open(file);
  return db ? add_option_columns(**db) : db.error();
}

}  // namespace leafd::sqlite
