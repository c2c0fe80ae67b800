#include "stores/sql/leaf_alloc_store.h"

namespace leafd {
namespace {

RowChange to_change(const Claim& claim) {
  const std::string counter = claim.clock_limit
                                  ? fmt::format("LEAST({{clock}}, {})", *claim.clock_limit)
                                  : fmt::format("{{before}} + {}", claim.count);
  const std::string fits = claim.clock_limit
                               ? "{before} < " + counter
                               : fmt::format("{{before}} <= {}", int64_max - claim.count);
  return {claim.tag, counter,
          fmt::format("step > 0 AND {{before}} >= {} AND {}", claim.lowest, fits), claim.stamp,
          /*is_reservation=*/true};
}

RowChange to_change(const Lift& lift) {
  return {lift.tag, std::to_string(lift.to), fmt::format("{{before}} < {}", lift.to), lift.stamp};
}

class LeafAllocStore final : public TagStore {
 public:
  LeafAllocStore(SqlLinkPointer link, std::shared_ptr<CounterTable> table,
                 std::shared_ptr<const LeafAllocDialect> dialect, LockWaits lock_waits)
      : link_(std::move(link)),
        dialect_(std::move(dialect)),
        lock_waits_(std::move(lock_waits)),
        tables_(*link_, std::move(table)) {}

  Result<TagReading> list() override { return tables_.list(); }
  Result<TagReading> find(std::span<const std::string> tags) override { return tables_.find(tags); }

  Result<ShardReading> read_shards(const Shards& known) override {
    ShardReading reading = TRY(tables_.read_shards(known));
    TRY(check_grants());
    return reading;
  }

  Status add(const TagRow& row) override { return link_->execute(dialect_->insert_tag(row)); }

  Status set_step(const std::string& tag, std::int64_t step) override {
    return link_->execute(fmt::format("UPDATE {} SET step = {} WHERE biz_tag = {}",
                                      dialect_->quoted_table(), step, link_->text(tag)));
  }

  Status set_options(const std::string& tag, const TagOptions& options) override {
    return tables_.write_options(tag, options);
  }

  std::vector<Finding> examine() override {
    return dialect_->examine([this]() -> Result<Layout> {
      TRY(list());
      TRY(check_grants());
      return tables_.layout();
    });
  }

  Result<Reserved> reserve(std::span<const Claim> claims) override { return commit(claims); }

  Result<std::vector<Status>> lift(std::span<const Lift> lifts) override {
    return mapped(TRY(commit(lifts)).ranges, &Result<std::optional<Range>>::status);
  }

  // A statement for many rows takes a fraction of the time of one for each, but it cannot pass over
  // a locked row. And Galera may abort it without reporting that.
  Status lift_all(std::span<const Lift> lifts) override {
    if (!link_->server().is_galera && lift_together(lifts)) return {};
    return TagStore::lift_all(lifts);
  }

 private:
  // This writes nothing, but reveals a missing grant at start-up, before the first request.
  Status check_grants() {
    std::vector<std::string> probes{
        fmt::format("EXPLAIN UPDATE {} SET max_id = 0 WHERE step > 0", dialect_->quoted_table())};
    if (TRY(tables_.layout()).has_stamps) {
      const StampTable& stamps = tables_.stamps();
      probes.push_back("EXPLAIN " + stamps.merge("VALUES (" + stamps.values("", {}) + ")"));
    }
    return link_->run_each(probes).status();
  }

  Status lift_together(std::span<const Lift> lifts) {
    const Layout layout = TRY(tables_.layout());
    // The server goes through a CASE for each row, so a long one would take quadratic time.
    constexpr std::size_t rows_per_update = 50;
    std::vector<std::string> statements;
    for (std::size_t at = 0; at < lifts.size(); at += rows_per_update) {
      std::vector<std::string> tags;
      std::string cases;
      for (const Lift& lift : lifts.subspan(at, std::min(rows_per_update, lifts.size() - at)))
        cases += fmt::format(" WHEN {} THEN {}", tags.emplace_back(link_->text(lift.tag)), lift.to);
      statements.push_back(fmt::format(
          "UPDATE {} SET max_id = GREATEST(max_id, CASE biz_tag{} END){} WHERE biz_tag IN ({})",
          dialect_->quoted_table(), cases, dialect_->touch(layout), fmt::join(tags, ", ")));
    }
    std::vector<std::string> stamps;
    for (const Lift& lift : lifts) {
      if (lift.stamp) stamps.push_back(tables_.stamps().values(lift.tag, *lift.stamp));
    }
    if (layout.has_stamps && !stamps.empty())
      statements.push_back(
          tables_.stamps().merge(fmt::format("VALUES ({})", fmt::join(stamps, "), ("))));
    return link_->write(statements);
  }

  // Returns the IDs that each counter has moved over, if its condition held.
  template <typename Request>
  Result<Reserved> commit(std::span<const Request> requests) {
    const Layout layout = TRY(tables_.layout());
    std::vector<RowChange> changes;
    for (const Request& request : requests) {
      RowChange& change = changes.emplace_back(to_change(request));
      if (!layout.has_stamps) change.stamp.reset();
    }
    const TagTables::Answers answers = TRY(lock_waits_.run(changes.size(), [&](OnLock on_lock) {
      return tables_.write(
          dialect_->change_rows(changes, layout, tables_.stamps(), link_->server(), on_lock));
    }));

    std::vector<Result<std::optional<Range>>> ranges;
    for (const Rows& answer : answers.rows) {
      if (answer.empty()) continue;
      const Row& row = answer.front();
      const std::int64_t before = integer(row.at(1));
      const std::int64_t after = integer(row.at(2));
      if (integer(row.at(0)) != 1) {
        ranges.emplace_back(row_is_locked(changes.at(ranges.size()).tag));
      } else {
        ranges.emplace_back(before >= 0 && after > before
                                ? std::optional(Range{before, after - before})
                                : std::nullopt);
      }
    }
    return Reserved{std::move(ranges), answers.view};
  }

  const SqlLinkPointer link_;
  const std::shared_ptr<const LeafAllocDialect> dialect_;
  const LockWaits lock_waits_;
  TagTables tables_;
};

}  // namespace

TagStoreFactory leaf_alloc_stores(std::function<SqlLinkPointer()> open_link,
                                  std::shared_ptr<CounterTable> table,
                                  std::shared_ptr<const LeafAllocDialect> dialect,
                                  const LockWaits& lock_waits) {
  return [open_link = std::move(open_link), table = std::move(table), dialect = std::move(dialect),
          lock_waits] {
    return std::make_shared<LeafAllocStore>(open_link(), table, dialect, lock_waits);
  };
}

std::string with_values(std::string_view sql, std::string_view before, std::string_view clock) {
  return fmt::format(fmt::runtime(sql), fmt::arg("before", before), fmt::arg("clock", clock));
}

}  // namespace leafd
