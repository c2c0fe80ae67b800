#include "stores/mysql/leaf_alloc_store.h"

#include <fmt/core.h>

#include "stores/mysql/checkup.h"
#include "stores/mysql/row_changes.h"
#include "stores/mysql/tag_query.h"

namespace leafd::mysql {
namespace {

bool has_new_table(const Glance& glance) {
  const auto& [counters, options, stamps] = glance.created;
  return std::ranges::any_of(std::array{counters, options, stamps}, [&](std::int64_t created) {
    return std::abs(glance.unix_us - created * 1'000'000) < settling_us;
  });
}

RowChange advance(const Claim& claim) {
  if (claim.clock_limit) {
    const std::string clock = fmt::format("LEAST(@clock, {})", *claim.clock_limit);
    return {claim.tag, clock,
            fmt::format("step > 0 AND max_id >= {} AND max_id < {}", claim.lowest, clock)};
  }
  return {
      claim.tag, fmt::format("max_id + {}", claim.count),
      fmt::format("step > 0 AND max_id BETWEEN {} AND {}", claim.lowest, int64_max - claim.count)};
}

Range range_of(const Claim& claim, const ChangedRow& row) {
  return {.first = row.before,
          .count = claim.clock_limit ? std::min(row.clock, *claim.clock_limit) - row.before
                                     : claim.count};
}

class LeafAllocStore final : public TagStore {
 public:
  LeafAllocStore(const Primary& primary, const std::shared_ptr<Catalog>& catalog,
                 LockWaits lock_waits)
      : session_(primary),
        catalog_(catalog),
        lock_waits_(std::move(lock_waits)),
        table_(identifier(catalog->table().name)),
        tags_(session_, catalog, "biz_tag, max_id, step") {}

  Status ping() override { return session_.execute("DO 0"); }

  Result<std::vector<TagRow>> list() override {
    std::vector<TagRow> rows = TRY(tags_.list());
    note_view(tags_.glance());
    // This writes nothing, but reveals a missing UPDATE grant at start-up, before the first
    // request.
    TRY(session_.execute(update_nothing()));
    return rows;
  }

  Result<std::vector<std::optional<TagRow>>> find(std::span<const std::string> tags) override {
    auto rows = tags_.find(tags);
    if (rows) note_view(tags_.glance());
    return rows;
  }

  Status add(const TagRow& row) override {
    // INSERT IGNORE would silently truncate a name that is too long.
    return session_.execute(
        fmt::format("INSERT INTO {} (biz_tag, max_id, step) VALUES ({}, {}, {}) ON DUPLICATE KEY "
                    "UPDATE step = step",
                    table_, literal(row.name), row.max_id, row.step));
  }

  Status set_step(const std::string& tag, std::int64_t step) override {
    return session_.execute(
        fmt::format("UPDATE {} SET step = {} WHERE biz_tag = {}", table_, step, literal(tag)));
  }

  Status set_options(const std::string& tag, const TagOptions& options) override {
    return tags_.write_options(tag, options);
  }

  std::vector<Finding> examine() override {
    return mysql::examine(session_, *catalog_,
                          {fmt::format("SELECT * FROM {} LIMIT 0", table_), update_nothing()});
  }

  PerTag<std::optional<Range>> reserve(std::span<const Claim> claims) override {
    std::vector<RowChange> changes;
    for (const Claim& claim : claims) changes.push_back(advance(claim));
    const auto changed = TRY(commit(changes));

    std::vector<Result<std::optional<Range>>> ranges(claims.size());
    for (std::size_t i = 0; i < claims.size(); ++i) {
      if (!changed.at(i)) {
        ranges[i] = changed.at(i).error();
      } else if (const std::optional<ChangedRow>& row = *changed.at(i)) {
        ranges[i] = std::optional(range_of(claims[i], *row));
      }
    }
    return ranges;
  }

  PerTag<std::monostate> lift(std::span<const Lift> lifts) override {
    std::vector<RowChange> changes;
    for (const Lift& lift : lifts) {
      changes.push_back(
          {lift.tag, std::to_string(lift.to), fmt::format("max_id < {}", lift.to), lift.renewal});
    }
    const auto changed = TRY(commit(changes));

    std::vector<Status> outcomes;
    outcomes.reserve(changed.size());
    for (const auto& row : changed) outcomes.push_back(row.status());
    return outcomes;
  }

  Status write_stamps(std::span<const TagRow> rows) override {
    const std::vector<std::string> statements = write_first_stamps(rows, tags_.table());
    if (statements.empty()) return {};
    const Result<Rows> written = session_.run(statements);
    return written.status();
  }

  StoreView view() const override { return view_; }

 private:
  std::string update_nothing() const {
    return fmt::format("EXPLAIN UPDATE {} SET max_id = 0 WHERE FALSE", table_);
  }

  PerTag<std::optional<ChangedRow>> commit(std::span<const RowChange> changes) {
    Result<std::vector<Rows>> answers = lock_waits_.run(changes.size(), [&](OnLock on_lock) {
      std::vector<std::string> statements = change_rows(changes, tags_.table(), on_lock);
      statements.push_back(catalog_->glance_statement());
      return session_.run_each(statements);
    });
    if (!answers) return answers.error();

    note_view(Catalog::to_glance(answers->back()));
    answers->pop_back();
    return to_changed_rows(changes, *answers);
  }

  void note_view(const Glance& glance) {
    const ServerIdentity& server = session_.server();
    const Layout& layout = tags_.layout();
    view_ = {.origin = server.origin,
             .former_origin = server.former_origin,
             .incarnation = glance.created.counters,
             .connection = session_.connections(),
             .is_settling = layout.has_stamps && has_new_table(glance),
             .highest_counter = layout.highest_counter,
             .unix_us = glance.unix_us};
  }

  Session session_;
  const std::shared_ptr<Catalog> catalog_;
  const LockWaits lock_waits_;
  const std::string table_;  // Already quoted for SQL.
  TagQuery tags_;
  StoreView view_;
};

}  // namespace

TagStoreFactory leaf_alloc_stores(const Primary& primary, const LeafAllocOptions& options) {
  return [primary, catalog = std::make_shared<Catalog>(leaf_alloc_table(options.table)),
          lock_waits = LockWaits(options.most_waiting_calls)] {
    return std::make_shared<LeafAllocStore>(primary, catalog, lock_waits);
  };
}

}  // namespace leafd::mysql
