#include <atomic>
#include <boost/algorithm/string/replace.hpp>

#include "stores/sql/tag_tables.h"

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

// The columns of the answer are a shard and three sums: of the rows, the counters and the names.
// `name` is the bytes of a tag's name.
std::string select_digests(const SqlLink& link, std::string_view name, std::string_view columns,
                           std::string_view counter, std::string_view rows) {
  // The commas keep NULLs in their places. The sum of the counters rises with every reservation, so
  // none goes unnoticed even if the changes to two hashes cancel out.
  const std::string row = fmt::format("CONCAT_WS('', {}, ',', {})", link.hash(name),
                                      boost::replace_all_copy(std::string(columns), ",", ", ',',"));
  return fmt::format("SELECT {} & {}, SUM({}), SUM({}), SUM({}) FROM {} GROUP BY 1",
                     link.hash(name), shard_count - 1, link.hash(link.bytes_of(row)), counter,
                     link.hash(name), rows);
}

Error row_is_locked(std::string_view tag) {
  return {
      ErrorCode::row_locked,
      "another transaction holds the row of tag {}, or has just deleted it; end that transaction",
      in_quotes(tag)};
}

// How many more calls may wait for a locked row. Further calls pass over such a row, so that some
// workers are always free for other tags. The stores of all threads share it.
using LockWaits = std::shared_ptr<std::atomic<std::int64_t>>;

// Reserves ranges from Leaf's table `leaf_alloc`, on MySQL and PostgreSQL alike.
class LeafAllocStore final : public ServerTagStore {
 public:
  LeafAllocStore(std::shared_ptr<CounterTable> table, LockWaits waits_left)
      : ServerTagStore(std::move(table)), waits_left_(std::move(waits_left)) {}

  Result<ShardReading> read_shards(const Shards& known) override {
    ShardReading reading = TRY(read_digests(known));
    TRY(check_grants());
    return reading;
  }

  Status add(const TagRow& row) override { return link_->execute(table_->insert_tag(row)); }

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

 private:
  Status probe() override {
    TRY(list());
    return check_grants();
  }

  Result<ShardReading> read_digests(const Shards& known) {
    TRY(table_->survey(*link_));
    const std::string name = link_->bytes_of("biz_tag");
    const Answers answers = TRY(read([&](const Layout& layout) -> std::vector<std::string> {
      const char* columns = layout.has_update_time ? "max_id, step, update_time" : "max_id, step";
      const std::string stamps =
          select_digests(*link_, "name", "highest, generation, settled_for, stopped_for", "highest",
                         stamps_.rows());
      const std::string options =
          select_digests(*link_, name, option_columns, "0", "leaf_tag_option");
      return {layout.has_stamps ? "SELECT " + stamps_.phase() : select_nothing,
              select_digests(*link_, name, columns, "max_id", quoted_table_),
              layout.has_stamps ? stamps : select_nothing,
              layout.has_options ? options : select_nothing};
    }));

    ShardReading reading{{}, answers.view};
    for (std::size_t i = 1; i < answers.rows.size(); ++i) {
      for (const Row& row : answers.rows[i]) {
        reading.shards[integer(row.at(0))].digest += std::hash<std::string>()(
            fmt::format("{} {} {}", i, row.at(1).value_or(""), row.at(2).value_or("")));
      }
    }
    for (const Row& row : answers.rows.at(1))
      reading.shards[integer(row.at(0))].names_digest = std::hash<Row::value_type>()(row.at(3));
    std::vector<std::int64_t> changed;
    for (const auto& [number, shard] : reading.shards) {
      if (!known.contains(number) || known.at(number).names_digest != shard.names_digest)
        changed.push_back(number);
    }
    if (changed.empty()) return reading;

    const Rows names = TRY(link_->transact(
        {},
        fmt::format("SELECT {0} & {1}, {2} FROM {3} WHERE ({0} & {1}) IN ({4})", link_->hash(name),
                    shard_count - 1, name, quoted_table_, fmt::join(changed, ", "))));
    for (const Row& row : names)
      reading.shards[integer(row.at(0))].names.push_back(row.at(1).value_or(""));
    return reading;
  }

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
          quoted_table_, cases, layout.touch, fmt::join(tags, ", ")));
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
    const Answers answers = TRY(change_rows(changes, layout));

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

  // Only a call for a single tag may wait for a locked row, so that one tag cannot delay others.
  Result<Answers> change_rows(std::span<const RowChange> changes, const Layout& layout) {
    const bool may_wait = --*waits_left_ >= 0 && changes.size() == 1;
    if (!may_wait) ++*waits_left_;
    const OnLock on_lock = may_wait ? OnLock::wait : OnLock::pass_over;
    Result<Answers> answers = write(table_->change_rows(*link_, changes, layout, on_lock));
    if (may_wait) ++*waits_left_;
    return answers;
  }

  const LockWaits waits_left_;
};

}  // namespace

TagStoreFactory leaf_alloc_stores(std::shared_ptr<CounterTable> table, std::int64_t workers) {
  const auto waits_left = std::make_shared<std::atomic<std::int64_t>>(workers / 2);
  return [table = std::move(table), waits_left] {
    return std::make_shared<LeafAllocStore>(table, waits_left);
  };
}

}  // namespace leafd
