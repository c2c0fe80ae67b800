#include "stores/postgresql/leaf_alloc_store.h"

#include "schemes/segment/clock_floor.h"
#include "stores/postgresql/checkup.h"
#include "stores/postgresql/role.h"
#include "stores/sql/stamp.h"

namespace leafd::postgresql {
namespace {

struct RowChange {
  std::string tag;
  // These two are SQL, in which `before` is the present max_id.
  std::string counter;    // The new max_id.
  std::string condition;  // The row changes only if this is true.
  std::optional<Lift::Renewal> renewal{};
};

RowChange advance(const Claim& claim) {
  if (claim.clock_limit) {
    const std::string clock = fmt::format("LEAST({} - {}, {})", unix_us_of("statement_timestamp()"),
                                          floor_epoch_us, *claim.clock_limit);
    return {claim.tag, clock,
            fmt::format("step > 0 AND before >= {} AND before < {}", claim.lowest, clock)};
  }
  return {
      claim.tag, fmt::format("before + {}", claim.count),
      fmt::format("step > 0 AND before BETWEEN {} AND {}", claim.lowest, int64_max - claim.count)};
}

class LeafAllocStore final : public TagStore {
 public:
  LeafAllocStore(std::shared_ptr<PrimaryFinder> primary, std::shared_ptr<Catalog> catalog,
                 LockWaits lock_waits)
      : session_(std::move(primary)),
        catalog_(std::move(catalog)),
        lock_waits_(std::move(lock_waits)) {}

  Status ping() override { return session_.execute("SELECT 1"); }

  Result<std::vector<TagRow>> list() override {
    std::vector<TagRow> rows = TRY(read("TRUE"));
    // This writes nothing, but reveals a missing grant at start-up, before the first request.
    TRY(session_.execute("EXPLAIN " +
                         change_row({"", "0", "FALSE", renewal_if_kept()}, OnLock::wait)));
    return rows;
  }

  Result<std::vector<std::optional<TagRow>>> find(std::span<const std::string> tags) override {
    if (tags.empty()) return {};
    std::vector<std::string> names(tags.size());
    std::ranges::transform(tags, names.begin(), literal);
    return rows_by_tag(tags, TRY(read(fmt::format("biz_tag IN ({})", fmt::join(names, ", ")))));
  }

  Status add(const TagRow& row) override {
    return session_.execute(
        fmt::format("INSERT INTO {0} (biz_tag, max_id, step) SELECT {1}, {2}, {3} WHERE NOT EXISTS "
                    "(SELECT FROM "
                    "{0} WHERE biz_tag = {1}) ON CONFLICT DO NOTHING",
                    table_, literal(row.name), row.max_id, row.step));
  }

  Status set_step(const std::string& tag, std::int64_t step) override {
    return session_.execute(
        fmt::format("UPDATE {} SET step = {} WHERE biz_tag = {}", table_, step, literal(tag)));
  }

  Status set_options(const std::string& tag, const TagOptions& options) override {
    return session_
        .run({"DELETE FROM leaf_tag_option WHERE biz_tag = " + literal(tag),
              "INSERT INTO " + options_row(literal(tag), options)})
        .status();
  }

  std::vector<Finding> examine() override {
    return postgresql::examine(session_, *catalog_, [this] { return list().status(); });
  }

  PerTag<std::optional<Range>> reserve(std::span<const Claim> claims) override {
    std::vector<RowChange> changes(claims.size());
    std::ranges::transform(claims, changes.begin(), advance);
    return commit(changes);
  }

  PerTag<std::monostate> lift(std::span<const Lift> lifts) override {
    std::vector<RowChange> changes;
    for (const Lift& lift : lifts)
      changes.push_back(
          {lift.tag, std::to_string(lift.to), fmt::format("before < {}", lift.to), lift.renewal});
    const auto skipped = TRY(commit(changes));
    std::vector<Status> outcomes(skipped.size());
    std::ranges::transform(skipped, outcomes.begin(), &Result<std::optional<Range>>::status);
    return outcomes;
  }

  Status write_stamps(std::span<const TagRow> rows) override {
    std::vector<std::string> stamps;
    for (const TagRow& row : rows) {
      if (row.stamp.is_unwritten()) stamps.push_back(stamp_row(row.name, {}));
    }
    if (stamps.empty()) return {};
    // All nodes insert in one order, so that they cannot deadlock.
    std::ranges::sort(stamps);
    return session_.execute(
        fmt::format("INSERT INTO leaf_alloc_stamp (counter_table, biz_tag, {}) VALUES ({}) ON "
                    "CONFLICT DO NOTHING",
                    stamp_columns, fmt::join(stamps, "), (")));
  }

  StoreView view() const override { return view_; }

 private:
  // This takes one round trip, unless the tables have changed since the last survey. The rows are
  // read first, because that locks the tables: they are then still the same for the other
  // statements.
  Result<std::vector<TagRow>> read(const std::string& condition) {
    for (int attempts = 0; attempts < 3; ++attempts) {
      layout_ = catalog_->layout();
      std::vector<std::string> statements = catalog_->survey_statements();
      statements.insert(statements.begin(), {select_tags(condition), glance_});
      const Result<std::vector<Rows>> answers = session_.run_each(statements);
      if (!answers && !answers.needs_operator()) return answers.error();

      const std::vector<Rows> survey = answers
                                           ? std::vector(answers->begin() + 2, answers->end())
                                           : TRY(session_.run_each(catalog_->survey_statements()));
      if (TRY(catalog_->accept(survey, session_)) != layout_) continue;
      if (!answers) return answers.error();
      note_view(answers->at(1));
      stamped_ = {catalog_->table(), session_.server(), view_.incarnation};
      return to_tags(answers->front());
    }
    return Error{ErrorCode::store_unavailable, "the tables keep being created anew; retry"};
  }

  std::string select_tags(const std::string& condition) const {
    const std::string tags = fmt::format(
        "SELECT biz_tag::text AS name, min(max_id), min(step), {}, count(*) FROM {} WHERE {} GROUP "
        "BY biz_tag",
        layout_.has_update_time ? unix_us_of("min(update_time)::timestamptz") + " / 1000000"
                                : "NULL",
        table_, condition);
    return fmt::format(
        "SELECT tag.*, {}, {} FROM ({}) AS tag {} {} ORDER BY name",
        layout_.has_options ? "max_step, strict_order, id_limit, clock_floor, safety_gap"
                            : "NULL, NULL, NULL, NULL, NULL",
        layout_.has_stamps ? stamp_columns : "NULL", tags,
        layout_.has_options ? "LEFT JOIN leaf_tag_option AS own ON own.biz_tag = name" : "",
        layout_.has_stamps
            ? "LEFT JOIN leaf_alloc_stamp AS stamp ON stamp.biz_tag = name AND counter_table = " +
                  literal(catalog_->table())
            : "");
  }

  Result<std::vector<TagRow>> to_tags(const Rows& rows) const {
    std::vector<TagRow> tags;
    tags.reserve(rows.size());
    for (const Row& row : rows) {
      TagRow& tag = tags.emplace_back(to_tag_row(row));
      tag.options = to_options(std::span(row).subspan(5));
      if (layout_.has_stamps) tag.stamp.match = Stamp::Match::missing;
      if (row.at(10)) tag.stamp = TRY(to_stamp(std::span(row).subspan(10), stamped_));
    }
    return tags;
  }

  // Returns the IDs that each change has passed over, if its condition held.
  PerTag<std::optional<Range>> commit(std::span<const RowChange> changes) {
    const Result<std::vector<Rows>> answers = lock_waits_.run(changes.size(), [&](OnLock on_lock) {
      std::vector<std::string> statements;
      for (const RowChange& change : changes) statements.push_back(change_row(change, on_lock));
      statements.push_back(glance_);
      return session_.run_each(statements);
    });
    if (!answers) return answers.error();
    note_view(answers->back());

    std::vector<Result<std::optional<Range>>> ranges(changes.size());
    for (std::size_t i = 0; i < changes.size(); ++i) {
      const Row& row = answers->at(i).at(0);
      const Range range{integer(row.at(1)), integer(row.at(2)) - integer(row.at(1))};
      if (row.at(0) == "1") ranges[i] = row_is_locked(changes[i].tag);
      if (row.at(2) && range.count > 0) ranges[i] = std::optional(range);
    }
    return ranges;
  }

  // Returns a statement that says whether the row was passed over, and its max_id before and after.
  // `held` locks the row and reads its latest version, which a plain read would not. It has one row
  // only if the tag has exactly one.
  std::string change_row(const RowChange& change, OnLock on_lock) const {
    const std::string tag = literal(change.tag);
    const std::string held = fmt::format(
        "SELECT min(max_id)::bigint AS before FROM (SELECT max_id FROM {} WHERE biz_tag = {} FOR "
        "NO KEY UPDATE{}) "
        "AS locked HAVING count(*) = 1",
        table_, tag, on_lock == OnLock::pass_over ? " SKIP LOCKED" : "");
    const std::string changed = fmt::format(
        "UPDATE {} SET max_id = {}{} FROM held WHERE biz_tag = {} AND {} RETURNING max_id", table_,
        change.counter, layout_.has_update_time ? ", update_time = now()" : "", tag,
        change.condition);
    return fmt::format(
        "WITH held AS ({}), changed AS ({}){} SELECT NOT EXISTS (TABLE held) AND EXISTS (SELECT "
        "FROM {} "
        "WHERE biz_tag = {}), (TABLE held), (TABLE changed)",
        held, changed, change.renewal ? renew_stamp(change.tag, *change.renewal) : "", table_, tag);
  }

  std::string renew_stamp(const std::string& tag, const Lift::Renewal& renewal) const {
    return fmt::format(
        ", renewed AS (INSERT INTO leaf_alloc_stamp (counter_table, biz_tag, {0}) SELECT {1} FROM "
        "held "
        "ON CONFLICT (counter_table, biz_tag) DO UPDATE SET ({0}) = ({2}) WHERE "
        "leaf_alloc_stamp.renewal = {3})",
        stamp_columns, stamp_row(tag, renewal.stamp), stamp_values(renewal.stamp, stamped_),
        renewal.replaces);
  }

  std::optional<Lift::Renewal> renewal_if_kept() const {
    return layout_.has_stamps ? std::optional(Lift::Renewal()) : std::nullopt;
  }

  std::string stamp_row(const std::string& tag, const Stamp& stamp) const {
    return fmt::format("{}, {}, {}", literal(catalog_->table()), literal(tag),
                       stamp_values(stamp, stamped_));
  }

  void note_view(const Rows& glance) {
    view_ = {.origin = session_.server().origin,
             .incarnation = integer(glance.at(0).at(0)),
             .connection = session_.connections(),
             .highest_counter = layout_.highest_counter,
             .unix_us = integer(glance.at(0).at(1))};
  }

  SqlSession session_;
  const std::shared_ptr<Catalog> catalog_;
  const LockWaits lock_waits_;
  const std::string table_ = identifier(catalog_->table());
  // It ends every read and write, to reveal a table that has been replaced.
  const std::string glance_ = fmt::format("SELECT {}, {}", copy_number({catalog_->table()}),
                                          unix_us_of("clock_timestamp()"));
  Layout layout_;  // These two describe the last read.
  StampedTable stamped_;
  StoreView view_;
};

}  // namespace

TagStoreFactory leaf_alloc_stores(std::shared_ptr<PrimaryFinder> primary,
                                  std::shared_ptr<Catalog> catalog, const LockWaits& lock_waits) {
  return [primary = std::move(primary), catalog = std::move(catalog), lock_waits] {
    return std::make_shared<LeafAllocStore>(primary, catalog, lock_waits);
  };
}

}  // namespace leafd::postgresql
