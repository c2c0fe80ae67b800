#include "stores/sqlite/backend.h"

#include <fmt/core.h>

#include "base/clock.h"
#include "sources/clock_floor.h"
#include "stores/sql/stamp_table.h"

namespace leafd::sqlite {
namespace {

// SQLite lets any column hold text or a BLOB, and neither compares as a number. A counter of such a
// type could not be advanced, so it reads as NULL.
const std::string counter = "CASE typeof(max_id) WHEN 'integer' THEN max_id END";

// The columns of to_tag_row(), and then the options.
const std::string select_tags =
    "SELECT tag.biz_tag, " + counter +
    ", step, strftime('%s', update_time), 1, max_step, strict_order, id_limit, clock_floor, "
    "safety_gap FROM leaf_alloc AS tag LEFT JOIN leaf_tag_option AS option ON option.biz_tag = "
    "tag.biz_tag";

TagRow to_tag(const Row& row, const StampTable::Selected& stamps) {
  TagRow tag = to_tag_row(row);
  tag.options = to_options(std::span(row).subspan(5));
  tag.stamp = stamps.of(tag.name);
  return tag;
}

class SqliteStore final : public TagStore {
 public:
  SqliteStore(std::shared_ptr<Database> db, bool keeps_stamps)
      : db_(std::move(db)), keeps_stamps_(keeps_stamps) {}

  Result<TagReading> list() override {
    // A node reports that it is not ready when a listing fails, so check for writing here too.
    TRY(db_->check_writable());
    return find({});
  }

  Result<TagReading> find(std::span<const std::string> tags) override {
    const StampTable::Selected stamps = TRY(read_stamps(tags));
    const Rows rows = TRY(db_->query(
        select_tags +
        (tags.empty() ? "" : fmt::format(" WHERE tag.biz_tag IN ({})", link_->literals(tags)))));
    return TagReading{mapped(rows, [&](const Row& row) { return to_tag(row, stamps); }), view()};
  }

  Status add(const TagRow& row) override {
    return link_->execute(
        fmt::format("INSERT OR IGNORE INTO leaf_alloc (biz_tag, max_id, step) VALUES ({}, {}, {})",
                    literal(row.name), row.max_id, row.step));
  }

  Status set_step(const std::string& tag, std::int64_t step) override {
    return link_->execute(
        fmt::format("UPDATE leaf_alloc SET step = {} WHERE biz_tag = {}", step, literal(tag)));
  }

  Status set_options(const std::string& tag, const TagOptions& options) override {
    return link_->execute("REPLACE INTO " + options_row(literal(tag), options));
  }

  std::vector<Finding> examine() override {
    using Level = Finding::Level;
    const Result<Rows> checked = db_->query("SELECT quick_check FROM pragma_quick_check");
    const Result<Rows> written =
        checked ? db_->query("UPDATE leaf_alloc SET step = step WHERE FALSE") : checked;
    if (!written) return {{Level::failure, "file", written.error().detail}};
    if (*checked != Rows{{"ok"}})
      return {{Level::failure, "file", "it is damaged; restore it, and run `leafd recover`"}};
    return {{Level::ok, "file", "it is whole and writable, and every commit is synced"}};
  }

  Result<Reserved> reserve(std::span<const Claim> claims) override {
    std::vector<Result<std::optional<Range>>> ranges;
    const auto advance_all = [&]() -> Status {
      for (const Claim& claim : claims) ranges.emplace_back(TRY(advance(claim)));
      return {};
    };
    TRY(db_->transact(advance_all));
    return Reserved{std::move(ranges), view()};
  }

  Result<std::vector<Status>> lift(std::span<const Lift> lifts) override {
    const auto raise_all = [&]() -> Status {
      for (const Lift& lift : lifts) {
        TRY(raise(lift.tag, lift.to));
        if (lift.stamp) TRY(write_stamp(lift.tag, *lift.stamp));
      }
      return {};
    };
    TRY(db_->transact(raise_all));
    return std::vector<Status>(lifts.size());
  }

 private:
  StoreView view() const { return {.answer = {.phase = phase_}, .unix_us = unix_us()}; }

  Result<StampTable::Selected> read_stamps(std::span<const std::string> tags) {
    if (!keeps_stamps_) return {};
    StampTable::Selected selected = StampTable::to_selected(TRY(db_->query(stamps_.select(tags))));
    phase_ = selected.phase;
    return selected;
  }

  Status write_stamp(const std::string& tag, const guard::Stamp& stamp) {
    if (!keeps_stamps_) return {};
    return link_->execute(stamps_.merge("VALUES (" + stamps_.values(tag, stamp) + ")"));
  }

  // The caller must have begun a transaction.
  Result<std::optional<Range>> advance(const Claim& claim) {
    const Rows rows = TRY(db_->query(fmt::format(
        "SELECT {} FROM leaf_alloc WHERE biz_tag = {} AND step > 0", counter, literal(claim.tag))));
    const std::int64_t first = rows.empty() ? -1 : integer(rows.back().at(0));
    const std::int64_t known = TRY(read_stamps({&claim.tag, 1})).of(claim.tag).highest;
    if (first < std::max(claim.lowest, known)) return std::optional<Range>();
    const std::int64_t count = claim.clock_limit
                                   ? std::min(floor_time(unix_us()), *claim.clock_limit) - first
                                   : claim.count;
    if (count <= 0 || first > int64_max - count) return std::optional<Range>();
    if (TRY(raise(claim.tag, first + count)).empty()) return std::optional<Range>();
    guard::Stamp stamp = claim.stamp;
    stamp.highest = first + count;
    TRY(write_stamp(claim.tag, stamp));
    return std::optional(Range{first, count});
  }

  // Returns a row if the counter has changed. A trigger can prevent that without an error.
  Result<Rows> raise(const std::string& tag, std::int64_t max_id) {
    return db_->query(
        fmt::format("UPDATE leaf_alloc SET max_id = {0}, update_time = CURRENT_TIMESTAMP WHERE "
                    "biz_tag = {1} AND max_id < {0} RETURNING 1",
                    max_id, literal(tag)));
  }

  const std::shared_ptr<Database> db_;
  const bool keeps_stamps_;
  const SqlLinkPointer link_ = open_link(db_);
  const StampTable stamps_{*link_, "leaf_alloc", guard::Kind::tag};
  std::int64_t phase_ = 0;
};

}  // namespace

TagStoreFactory open_stores(const std::shared_ptr<Database>& db, bool keeps_stamps) {
  return [db, keeps_stamps] { return std::make_shared<SqliteStore>(db, keeps_stamps); };
}

}  // namespace leafd::sqlite
