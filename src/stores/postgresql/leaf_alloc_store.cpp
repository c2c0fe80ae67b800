#include "stores/postgresql/leaf_alloc_store.h"

#include "schemes/segment/clock_floor.h"
#include "stores/postgresql/checkup.h"
#include "stores/postgresql/role.h"
#include "stores/postgresql/statements.h"

namespace leafd::postgresql {
namespace {

RowChange advance(const Claim& claim) {
  if (claim.clock_limit) {
    const std::string clock = fmt::format("LEAST({} - {}, {})", unix_us_of("statement_timestamp()"),
                                          floor_epoch_us, *claim.clock_limit);
    return {
        claim.tag, clock,
        fmt::format("step > 0 AND held.before >= {} AND held.before < {}", claim.lowest, clock)};
  }
  return {claim.tag, fmt::format("held.before + {}", claim.count),
          fmt::format("step > 0 AND held.before BETWEEN {} AND {}", claim.lowest,
                      int64_max - claim.count)};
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
    RowChange probe{"", "0", "step > 0"};
    if (table_.layout.has_stamps) probe.renewal = Lift::Renewal();
    TRY(session_.execute("EXPLAIN " + change_row(table_, probe, OnLock::wait)));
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
                    "(SELECT FROM {0} WHERE biz_tag = {1}) ON CONFLICT DO NOTHING",
                    name_, literal(row.name), row.max_id, row.step));
  }

  Status set_step(const std::string& tag, std::int64_t step) override {
    return session_.execute(
        fmt::format("UPDATE {} SET step = {} WHERE biz_tag = {}", name_, step, literal(tag)));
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
      changes.push_back({lift.tag, std::to_string(lift.to),
                         fmt::format("held.before < {}", lift.to), lift.renewal});
    const auto skipped = TRY(commit(changes));
    std::vector<Status> outcomes(skipped.size());
    std::ranges::transform(skipped, outcomes.begin(), &Result<std::optional<Range>>::status);
    return outcomes;
  }

  Status write_stamps(std::span<const TagRow> rows) override {
    std::vector<std::string> tags;
    for (const TagRow& row : rows) {
      if (row.stamp.is_unwritten()) tags.push_back(row.name);
    }
    return tags.empty() ? Status() : session_.execute(write_first_stamps(table_, tags));
  }

  StoreView view() const override { return view_; }

 private:
  // This takes one round trip, unless the tables have changed since the last survey. The rows are
  // read first, because that locks the tables: they are then still the same for the other
  // statements.
  Result<std::vector<TagRow>> read(const std::string& condition) {
    for (int attempts = 0; attempts < 3; ++attempts) {
      table_.layout = catalog_->layout();
      std::vector<std::string> statements = catalog_->survey_statements();
      statements.insert(statements.begin(), {select_tags(table_, condition), glance_});
      const Result<std::vector<Rows>> answers = session_.run_each(statements);
      if (!answers && !answers.needs_operator()) return answers.error();

      const std::vector<Rows> survey = answers
                                           ? std::vector(answers->begin() + 2, answers->end())
                                           : TRY(session_.run_each(catalog_->survey_statements()));
      if (TRY(catalog_->accept(survey, session_)) != table_.layout) continue;
      if (!answers) return answers.error();
      note_view(answers->at(1));
      table_.copy = {catalog_->table(), session_.server(), view_.incarnation};
      return to_tags(answers->front(), table_);
    }
    return Error{ErrorCode::store_unavailable, "the tables keep being created anew; retry"};
  }

  // Returns the IDs that each counter has moved over, if its condition held.
  PerTag<std::optional<Range>> commit(std::span<const RowChange> changes) {
    const Result<std::vector<Rows>> answers = lock_waits_.run(changes.size(), [&](OnLock on_lock) {
      std::vector<std::string> statements;
      for (const RowChange& change : changes)
        statements.push_back(change_row(table_, change, on_lock));
      statements.push_back(glance_);
      return session_.run_each(statements);
    });
    if (!answers) return answers.error();
    note_view(answers->back());

    std::vector<Result<std::optional<Range>>> ranges;
    for (const RowChange& change : changes)
      ranges.push_back(to_range(answers->at(ranges.size()), change));
    return ranges;
  }

  void note_view(const Rows& glance) {
    view_ = {.origin = session_.server().origin,
             .incarnation = integer(glance.at(0).at(0)),
             .connection = session_.connections(),
             .highest_counter = table_.layout.highest_counter,
             .unix_us = integer(glance.at(0).at(1))};
  }

  SqlSession session_;
  const std::shared_ptr<Catalog> catalog_;
  const LockWaits lock_waits_;
  const std::string name_ = identifier(catalog_->table());
  // It ends every read and write, to reveal a table that has been replaced.
  const std::string glance_ = fmt::format("SELECT {}, {}", copy_number({catalog_->table()}),
                                          unix_us_of("clock_timestamp()"));
  CounterTable table_{{catalog_->table(), {}}, {}};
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
