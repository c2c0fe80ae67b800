#pragma once

#include "stores/sql/checkup.h"
#include "stores/sql/row_locks.h"

namespace leafd {

// A change to one tag's counter and stamp. In its SQL, {before} stands for the present max_id, and
// {clock} for the server's clock, converted as by floor_time().
struct RowChange {
  std::string tag;
  std::string counter;    // The new max_id.
  std::string condition;  // The row changes only if this is true.
  std::optional<guard::Stamp> stamp{};
  // A reservation leaves a counter alone that is below its stamp. Its stamp is written only if the
  // counter changes, and takes its value from that. Any other stamp is written as it is, provided
  // that the row could be locked.
  bool is_reservation = false;
};

inline RowChange to_change(const Claim& claim) {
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

inline RowChange to_change(const Lift& lift) {
  return {lift.tag, std::to_string(lift.to), fmt::format("{{before}} < {}", lift.to), lift.stamp};
}

// Fills the placeholders of a RowChange.
inline std::string with_values(std::string_view sql, std::string_view before,
                               std::string_view clock) {
  return fmt::format(fmt::runtime(sql), fmt::arg("before", before), fmt::arg("clock", clock));
}

// Reserves ranges from Leaf's table `leaf_alloc`. A subclass supplies the statements in which MySQL
// and PostgreSQL differ.
class LeafAllocStore : public ServerTagStore {
 public:
  LeafAllocStore(Primary primary, SqlLinkPointer link, std::shared_ptr<CounterTable> table,
                 LockWaits lock_waits)
      : ServerTagStore(std::move(primary), std::move(link), std::move(table)),
        lock_waits_(std::move(lock_waits)) {}

  Result<ShardReading> read_shards(const Shards& known) override {
    ShardReading reading = TRY(read_digests(known));
    TRY(check_grants());
    return reading;
  }

  Status add(const TagRow& row) override { return link_->execute(insert_tag(row)); }

  Status set_step(const std::string& tag, std::int64_t step) override {
    return link_->execute(fmt::format("UPDATE {} SET step = {} WHERE biz_tag = {}", quoted_table_,
                                      step, link_->text(tag)));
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

 protected:
  // See Probe.
  Result<Layout> probe() {
    TRY(list());
    TRY(check_grants());
    return known_layout();
  }

  // Adds a tag unless a row matches it. A name that does not fit must fail, and not be cut short.
  virtual std::string insert_tag(const TagRow& row) const = 0;
  // What follows the assignment to max_id in an UPDATE, if the server does not set update_time.
  virtual std::string touch(const Layout& /*layout*/) const { return ""; }

  // Returns statements that make the changes in one round trip, so that no lock is held while a
  // reply crosses the network. For each change in turn, one of them returns a row: whether the
  // tag's row could be locked, and its max_id before and after, or NULL if it has not changed.
  virtual std::vector<std::string> change_rows(std::span<const RowChange> changes,
                                               const Layout& layout, OnLock on_lock) const = 0;

 private:
  // This writes nothing, but reveals a missing grant at start-up, before the first request.
  Status check_grants() {
    std::vector<std::string> probes{
        fmt::format("EXPLAIN UPDATE {} SET max_id = 0 WHERE step > 0", quoted_table_)};
    if (TRY(known_layout()).has_stamps)
      probes.push_back("EXPLAIN " + stamps_.merge("VALUES (" + stamps_.values("", {}) + ")"));
    return link_->run_each(probes).status();
  }

  Status lift_together(std::span<const Lift> lifts) {
    const Layout layout = TRY(known_layout());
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
          quoted_table_, cases, touch(layout), fmt::join(tags, ", ")));
    }
    std::vector<std::string> stamps;
    for (const Lift& lift : lifts) {
      if (lift.stamp) stamps.push_back(stamps_.values(lift.tag, *lift.stamp));
    }
    if (layout.has_stamps && !stamps.empty())
      statements.push_back(stamps_.merge(fmt::format("VALUES ({})", fmt::join(stamps, "), ("))));
    return link_->write(statements);
  }

  // Returns the IDs that each counter has moved over, if its condition held.
  template <typename Request>
  Result<Reserved> commit(std::span<const Request> requests) {
    const Layout layout = TRY(known_layout());
    std::vector<RowChange> changes;
    for (const Request& request : requests) {
      RowChange& change = changes.emplace_back(to_change(request));
      if (!layout.has_stamps) change.stamp.reset();
    }
    const Answers answers = TRY(lock_waits_.run(changes.size(), [&](OnLock on_lock) {
      return write(change_rows(changes, layout, on_lock));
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

  const LockWaits lock_waits_;
};

}  // namespace leafd
