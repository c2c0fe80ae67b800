#include "stores/mysql/stub_store.h"

#include <fmt/core.h>

#include "stores/mysql/checkup.h"
#include "stores/mysql/tag_query.h"

namespace leafd::mysql {
namespace {

// Reserves ranges from the stub table on one server. All tags share the table's AUTO_INCREMENT
// counter, and each tag's row holds the last ID that the tag was given.
class StubStore final : public TagStore {
 public:
  StubStore(const Primary& primary, std::size_t place, std::shared_ptr<TicketServers> servers,
            const std::shared_ptr<Catalog>& catalog, std::int64_t step)
      : session_(primary),
        place_(place),
        servers_(std::move(servers)),
        catalog_(catalog),
        table_(identifier(catalog->table().name)),
        id_(identifier(catalog->table().counter_column)),
        name_(identifier(catalog->table().tag_column)),
        tags_(session_, catalog,
              fmt::format("{}, LEAST({}, {}) + 1, {}", name_, id_, int64_max - 1, step)) {}

  Status ping() override { return session_.execute("DO 0"); }

  Result<std::vector<TagRow>> list() override {
    TRY(inspect());
    return tags_.list();
  }

  Result<std::vector<std::optional<TagRow>>> find(std::span<const std::string> tags) override {
    return tags_.find(tags);
  }

  Status add(const TagRow& row) override {
    // Inserting an explicit ID can raise the AUTO_INCREMENT counter, but never lowers it.
    if (row.max_id > 1) {
      return session_.execute(
          fmt::format("INSERT INTO {0} ({1}, {2}) SELECT GREATEST({3}, COALESCE(MAX({1}), 0) + 1), "
                      "{4} FROM {0}",
                      table_, id_, name_, row.max_id - 1, literal(row.name)));
    }
    // This uses REPLACE, as other clients of the table do. If the row exists, it only uses up an
    // ID.
    return session_.execute(
        fmt::format("REPLACE INTO {} ({}) VALUES ({})", table_, name_, literal(row.name)));
  }

  Status set_step(const std::string& /*tag*/, std::int64_t /*step*/) override {
    return bad_setting("a stub table has no step; set segment.default_step");
  }

  Status set_options(const std::string& tag, const TagOptions& options) override {
    return tags_.write_options(tag, options);
  }

  std::vector<Finding> examine() override {
    return mysql::examine(
        session_, *catalog_,
        {fmt::format("EXPLAIN REPLACE INTO {0} ({1}, {2}) SELECT {1}, {2} FROM {0} WHERE FALSE",
                     table_, id_, name_),
         fmt::format("LOCK TABLES {} READ", table_), "UNLOCK TABLES"});
  }

  PerTag<std::optional<Range>> reserve(std::span<const Claim> claims) override {
    TRY(inspect());
    std::vector<std::string> statements{
        // A session keeps the values that it was opened with, so pick up any change to the globals.
        "SET SESSION auto_increment_increment = @@GLOBAL.auto_increment_increment",
        "SET SESSION auto_increment_offset = @@GLOBAL.auto_increment_offset",
    };
    for (const Claim& claim : claims) draw_range(claim, statements);
    const std::vector<Rows> answers = TRY(run_locked(std::move(statements)));

    std::vector<Result<std::optional<Range>>> ranges;
    for (const Rows& answer : answers) {
      if (!answer.empty()) ranges.push_back(to_range(answer.front(), claims[ranges.size()].count));
    }
    return ranges;
  }

  // A row's ID corresponds to max_id - 1. The new ID is above those of all rows, so that REPLACE
  // cannot delete another tag's row.
  PerTag<std::monostate> lift(std::span<const Lift> lifts) override {
    std::vector<std::string> statements;
    for (const Lift& lift : lifts) {
      const std::string name = literal(lift.tag);
      statements.insert(
          statements.end(),
          {
              fmt::format("SELECT MAX({}) INTO @top FROM {}", id_, table_),
              fmt::format("SELECT COUNT(*) INTO @low FROM {} WHERE {} = {} AND {} < {}", table_,
                          name_, name, id_, lift.to - 1),
              fmt::format("REPLACE INTO {} ({}, {}) SELECT GREATEST({}, @top + {}), {} FROM DUAL "
                          "WHERE @low",
                          table_, id_, name_, lift.to - 1, std::max<std::int64_t>(lift.gap, 1),
                          name),
          });
    }
    TRY(run_locked(std::move(statements)));
    return std::vector<Status>(lifts.size());
  }

  StoreView view() const override {
    return {.origin = session_.server().origin, .highest_counter = tags_.layout().highest_counter};
  }

 private:
  // Runs the statements under a table lock, which keeps other programs from taking tickets inside
  // our range. Locking and unlocking share one round trip if the server allows that, so a frozen
  // leafd cannot hold the lock.
  Result<std::vector<Rows>> run_locked(std::vector<std::string> statements) {
    statements.insert(statements.begin(),
                      {"SET SESSION autocommit = 0", fmt::format("LOCK TABLES {} WRITE", table_)});
    statements.insert(statements.end(),
                      {commit_transaction, "UNLOCK TABLES", "SET SESSION autocommit = 1"});
    return session_.run_each(statements);
  }

  // Appends statements that take one ticket, and then move the counter to the end of the range.
  // Only the last of them returns a row.
  void draw_range(const Claim& claim, std::vector<std::string>& statements) const {
    const std::string name = literal(claim.tag);
    statements.insert(
        statements.end(),
        {
            // Reset it, so that zero afterwards means that no ticket was taken.
            "DO LAST_INSERT_ID(0)",
            fmt::format("SELECT COUNT(*) INTO @known FROM {} WHERE {} = {} AND {} >= {}", table_,
                        name_, name, id_, claim.lowest - 1),
            fmt::format("REPLACE INTO {} ({}) SELECT {} FROM DUAL WHERE @known", table_, name_,
                        name),
            fmt::format("SET @first = LAST_INSERT_ID(), @last = LAST_INSERT_ID() + {} * "
                        "@@auto_increment_increment",
                        claim.count - 1),
            fmt::format("REPLACE INTO {} ({}, {}) SELECT @last, {} FROM DUAL WHERE @first", table_,
                        id_, name_, name),
            "SELECT @first, @last, @@auto_increment_increment, @@auto_increment_offset",
        });
  }

  Result<std::optional<Range>> to_range(const Row& row, std::int64_t count) {
    const Range range{.first = integer(row.at(0)), .count = count, .stride = integer(row.at(2))};
    if (range.first == 0) return std::optional<Range>();
    if (integer(row.at(1)) < 0) {
      return Error{ErrorCode::exhausted, "the stub table's counter has passed 2^63 - 1"};
    }
    // The increment or offset may have changed since inspect(), so check the ones this range used.
    TRY(note_class({.increment = range.stride, .offset = integer(row.at(3))}));
    return std::optional(range);
  }

  // Records the server's increment and offset. Fails in a multi-primary cluster, where LOCK TABLES
  // does not stop writers on other members.
  Status inspect() {
    const Rows rows =
        TRY(session_.run({show_variables({"auto_increment_increment", "auto_increment_offset",
                                          "group_replication_single_primary_mode"})}));
    Variables variables = to_variables(rows);
    if (session_.server().is_galera ||
        variables["group_replication_single_primary_mode"] == "OFF") {
      return Error{ErrorCode::unsafe_store,
                   "{} is in a multi-primary cluster, where a table lock does not stop other "
                   "servers; use segment.source=leaf_alloc",
                   describe(session_.url())};
    }
    return note_class({.increment = integer(variables["auto_increment_increment"]),
                       .offset = integer(variables["auto_increment_offset"])});
  }

  Status note_class(TicketClass reported) { return servers_->note(place_, reported); }

  Session session_;
  std::size_t place_;
  std::shared_ptr<TicketServers> servers_;
  std::shared_ptr<Catalog> catalog_;
  std::string table_;  // These three are already quoted for SQL.
  std::string id_;
  std::string name_;
  TagQuery tags_;
};

}  // namespace

TagStoreFactory stub_stores(const Primary& primary, const StubTable& table, std::int64_t step,
                            std::shared_ptr<TicketServers> servers, std::size_t place) {
  return [primary, servers = std::move(servers), place, step,
          catalog = std::make_shared<Catalog>(to_counter_table(table))] {
    return std::make_shared<StubStore>(primary, place, servers, catalog, step);
  };
}

}  // namespace leafd::mysql
