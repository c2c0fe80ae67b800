#include "stores/mysql/parts.h"

#include <fmt/core.h>

namespace leafd::mysql {
namespace {

// Reserves ranges from the stub table on one server. All tags share the table's AUTO_INCREMENT
// counter, and each tag's row holds the last ID that the tag was given.
class StubStore final : public ServerTagStore {
 public:
  StubStore(std::shared_ptr<CounterTable> table, std::shared_ptr<TicketClasses> servers,
            std::size_t place)
      : ServerTagStore(std::move(table)), servers_(std::move(servers)), place_(place) {}

  Result<TagReading> list() override {
    TRY(inspect());
    return ServerTagStore::list();
  }

  Status add(const TagRow& row) override {
    // REPLACE would delete a row whose name the table's collation takes for the same.
    const std::string is_new = fmt::format("NOT EXISTS (SELECT 1 FROM {} WHERE {} = {})",
                                           quoted_table_, name_, literal(row.name));
    // An explicit ID can raise the AUTO_INCREMENT counter, but never lowers it.
    const std::string id =
        row.max_id > 1 ? fmt::format("GREATEST({}, (SELECT COALESCE(MAX({}), 0) + 1 FROM {}))",
                                     row.max_id - 1, id_, quoted_table_)
                       : "NULL";
    return link_->execute(fmt::format("INSERT INTO {} ({}, {}) SELECT {}, {} FROM DUAL WHERE {}",
                                      quoted_table_, id_, name_, id, literal(row.name), is_new));
  }

  Status set_step(const std::string& /*tag*/, std::int64_t /*step*/) override {
    return bad_setting("a stub table has no step; set segment.default_step");
  }

  Result<Reserved> reserve(std::span<const Claim> claims) override {
    TRY(inspect());
    std::vector<std::string> statements{
        // A session keeps the values that it was opened with, so pick up any change to the globals.
        "SET SESSION auto_increment_increment = @@GLOBAL.auto_increment_increment",
        "SET SESSION auto_increment_offset = @@GLOBAL.auto_increment_offset",
    };
    std::vector<std::string> stamps;
    // No other table can be read under the lock.
    std::vector<std::string> before;
    const bool has_stamps = TRY(known_layout()).has_stamps;
    for (const Claim& claim : claims) {
      const std::string lowest = fmt::format("@lowest{}", stamps.size());
      const std::string known = has_stamps ? stamps_.highest(claim.tag, before) : "0";
      before.push_back(fmt::format("SET {} = GREATEST({}, {})", lowest, claim.lowest, known));
      const std::string last = fmt::format("@last{}", stamps.size());
      draw_range(claim, lowest, last, statements);
      const std::string highest = fmt::format("LEAST({}, {}) + 1", last, int64_max - 1);
      stamps.push_back(fmt::format("SELECT {} FROM DUAL WHERE {} IS NOT NULL",
                                   stamps_.values(claim.tag, claim.stamp, highest), last));
    }
    const Answers answers = TRY(run_locked(before, std::move(statements), stamps));

    std::vector<Result<std::optional<Range>>> ranges;
    for (const Rows& answer : answers.rows) {
      if (!answer.empty()) ranges.push_back(to_range(answer.front(), claims[ranges.size()].count));
    }
    return Reserved{std::move(ranges), answers.view};
  }

  // A row's ID corresponds to max_id - 1. The new ID is above those of all rows, so that REPLACE
  // cannot delete another tag's row.
  Result<std::vector<Status>> lift(std::span<const Lift> lifts) override {
    std::vector<std::string> statements;
    std::vector<std::string> stamps;
    for (const Lift& lift : lifts) {
      if (lift.stamp) stamps.push_back("VALUES (" + stamps_.values(lift.tag, *lift.stamp) + ")");
      const std::string name = literal(lift.tag);
      statements.insert(
          statements.end(),
          {
              fmt::format("SELECT MAX({}) INTO @top FROM {}", id_, quoted_table_),
              fmt::format("SELECT COUNT(*) INTO @low FROM {} WHERE {} = {} AND {} < {}",
                          quoted_table_, name_, name, id_, lift.to - 1),
              fmt::format("REPLACE INTO {} ({}, {}) SELECT GREATEST({}, @top + {}), {} FROM DUAL "
                          "WHERE @low",
                          quoted_table_, id_, name_, lift.to - 1,
                          std::max<std::int64_t>(lift.gap, 1), name),
          });
    }
    TRY(run_locked({}, std::move(statements), stamps));
    return std::vector<Status>(lifts.size());
  }

 private:
  Status probe() override {
    TRY(known_layout());
    const std::string replace =
        fmt::format("EXPLAIN REPLACE INTO {0} ({1}, {2}) SELECT {1}, {2} FROM {0} WHERE FALSE",
                    quoted_table_, id_, name_);
    const std::string lock = fmt::format("LOCK TABLES {} READ", quoted_table_);
    return link_->run_each({replace, lock, "UNLOCK TABLES"}).status();
  }

  // Runs the statements under a table lock, which keeps other programs from taking tickets inside
  // our range. Locking and unlocking share one round trip if the server allows that, so a frozen
  // leafd cannot hold the lock.
  //
  // The `stamps` follow in a commit of their own. Under the lock, they would have to wait for every
  // dump that has read their table.
  Result<Answers> run_locked(const std::vector<std::string>& before,
                             std::vector<std::string> statements,
                             const std::vector<std::string>& stamps) {
    statements.insert(statements.begin(), {"SET SESSION autocommit = 0",
                                           fmt::format("LOCK TABLES {} WRITE", quoted_table_)});
    statements.insert(statements.end(),
                      {commit_transaction, "UNLOCK TABLES", "SET SESSION autocommit = 1"});
    statements.insert(statements.begin(), before.begin(), before.end());
    if (TRY(known_layout()).has_stamps && !stamps.empty()) {
      statements.emplace_back(begin_transaction);
      for (const std::string& stamp : stamps) statements.push_back(stamps_.merge(stamp));
      statements.emplace_back(commit_transaction);
    }
    return write(std::move(statements));
  }

  // Appends statements that take one ticket, and then move the counter to the end of the range.
  // Only the last of them returns a row. The variable `last` gets that end, or NULL.
  void draw_range(const Claim& claim, const std::string& lowest, const std::string& last,
                  std::vector<std::string>& statements) const {
    const std::string name = literal(claim.tag);
    statements.insert(
        statements.end(),
        {
            // Reset it, so that zero afterwards means that no ticket was taken.
            "DO LAST_INSERT_ID(0)",
            fmt::format("SELECT COUNT(*) INTO @known FROM {} WHERE {} = {} AND {} >= {} - 1",
                        quoted_table_, name_, name, id_, lowest),
            fmt::format("REPLACE INTO {} ({}) SELECT {} FROM DUAL WHERE @known", quoted_table_,
                        name_, name),
            fmt::format("SET @first = LAST_INSERT_ID(), {} = NULLIF(LAST_INSERT_ID(), 0) + {} * "
                        "@@auto_increment_increment",
                        last, claim.count - 1),
            fmt::format("REPLACE INTO {} ({}, {}) SELECT {}, {} FROM DUAL WHERE @first",
                        quoted_table_, id_, name_, last, name),
            fmt::format("SELECT @first, {}, @@auto_increment_increment, @@auto_increment_offset",
                        last),
        });
  }

  Result<std::optional<Range>> to_range(const Row& row, std::int64_t count) {
    const Range range{.first = integer(row.at(0)), .count = count, .stride = integer(row.at(2))};
    if (range.first == 0) return std::optional<Range>();
    if (integer(row.at(1)) < 0) {
      return Error{ErrorCode::exhausted, "the stub table's counter has passed 2^63 - 1"};
    }
    // The increment or offset may have changed since inspect(), so check the ones this range used.
    TRY(servers_->note(place_, {.increment = range.stride, .offset = integer(row.at(3))}));
    return std::optional(range);
  }

  // Records the server's increment and offset. Fails in a multi-primary cluster, where LOCK TABLES
  // does not stop writers on other members.
  Status inspect() {
    const Rows rows =
        TRY(link_->run(show_variables({"auto_increment_increment", "auto_increment_offset",
                                       "group_replication_single_primary_mode"})));
    Variables variables = to_variables(rows);
    if (link_->server().is_galera || variables["group_replication_single_primary_mode"] == "OFF") {
      return Error{ErrorCode::unsafe_store,
                   "{} is in a multi-primary cluster, where a table lock does not stop other "
                   "servers; use segment.source=leaf_alloc",
                   describe(table_->hosts().url)};
    }
    return servers_->note(place_, {.increment = integer(variables["auto_increment_increment"]),
                                   .offset = integer(variables["auto_increment_offset"])});
  }

  const std::shared_ptr<TicketClasses> servers_;
  const std::size_t place_;
  const std::string id_ = identifier(table_->shape().counter_column);
  const std::string name_ = identifier(table_->shape().tag_column);
};

}  // namespace

TagStoreFactory stub_stores(const Primary& primary, const StoreOptions& options,
                            std::shared_ptr<TicketClasses> servers, std::size_t place) {
  const auto table = std::make_shared<MysqlTable>(primary, stub_shape(options), options);
  return [table, servers = std::move(servers), place] {
    return std::make_shared<StubStore>(table, servers, place);
  };
}

}  // namespace leafd::mysql
