#include "store/mysql/stub_store.h"

#include <fmt/core.h>

#include "store/mysql/checkup.h"
#include "store/mysql/primary_finder.h"
#include "store/mysql/session.h"
#include "store/mysql/tag_query.h"
#include "store/mysql/ticket_classes.h"

namespace leafd::mysql {
namespace {

// The stub table on one server.
class StubStore final : public TagStore {
 public:
  StubStore(std::shared_ptr<PrimaryFinder> finder, std::size_t server,
            std::shared_ptr<TicketClasses> classes, const std::shared_ptr<Catalog>& catalog,
            std::int64_t step)
      : session_(std::move(finder)),
        server_(server),
        classes_(std::move(classes)),
        catalog_(catalog),
        table_(identifier(catalog->table().name)),
        id_(identifier(catalog->table().counter_column)),
        name_(identifier(catalog->table().tag_column)),
        tags_(session_, catalog,
              fmt::format("{}, LEAST({}, {}) + 1, {}", name_, id_, int64_max - 1, step)) {}

  Status ping() override { return session_.execute("DO 0"); }

  Result<std::vector<TagRow>> list() override {
    if (Status inspected = inspect(); !inspected) return inspected.error();
    return tags_.list();
  }

  Result<std::vector<std::optional<TagRow>>> find(std::span<const std::string> tags) override {
    return tags_.find(tags);
  }

  Status add(const TagRow& row) override {
    // An explicit ID moves the counter up, and never down.
    if (row.max_id > 1) {
      return session_.execute(
          fmt::format("INSERT INTO {0} ({1}, {2}) SELECT GREATEST({3}, COALESCE(MAX({1}), 0) + 1), "
                      "{4} FROM {0}",
                      table_, id_, name_, row.max_id - 1, literal(row.name)));
    }
    // REPLACE and not INSERT, as ticket clients do: on a row that exists it only spends a ticket.
    return session_.execute(
        fmt::format("REPLACE INTO {} ({}) VALUES ({})", table_, name_, literal(row.name)));
  }

  Status set_step(const std::string& /*tag*/, std::int64_t /*step*/) override {
    return Error{ErrorCode::misconfigured, "a stub table has no step; set segment.default_step"};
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
    if (Status inspected = inspect(); !inspected) return inspected.error();
    std::vector<std::string> statements{
        // A session keeps the values that it was opened with.
        "SET SESSION auto_increment_increment = @@GLOBAL.auto_increment_increment",
        "SET SESSION auto_increment_offset = @@GLOBAL.auto_increment_offset",
    };
    for (const Claim& claim : claims) draw_range(claim, statements);
    const Result<std::vector<Rows>> answers = run_locked(std::move(statements));
    if (!answers) return answers.error();

    std::vector<Result<std::optional<Range>>> ranges;
    for (const Rows& answer : *answers) {
      if (!answer.empty()) ranges.push_back(to_range(answer.front(), claims[ranges.size()].count));
    }
    return ranges;
  }

  // The row's ID stands for max_id - 1. The new one is above all rows, so it replaces no other.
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
    const Result<std::vector<Rows>> answers = run_locked(std::move(statements));
    if (!answers) return answers.error();
    return std::vector<Status>(lifts.size());
  }

  StoreView view() const override {
    return {.origin = session_.server().origin, .highest_counter = tags_.layout().highest_counter};
  }

 private:
  // The table lock keeps other programs' tickets out, and one round trip means that a frozen leafd
  // cannot hold that lock.
  Result<std::vector<Rows>> run_locked(std::vector<std::string> statements) {
    statements.insert(statements.begin(),
                      {"SET SESSION autocommit = 0", fmt::format("LOCK TABLES {} WRITE", table_)});
    statements.insert(statements.end(), {"COMMIT AND NO CHAIN NO RELEASE", "UNLOCK TABLES",
                                         "SET SESSION autocommit = 1"});
    return session_.run_each(statements);
  }

  // Draws one ticket, then moves the counter to the end of the range. Only the last of the
  // statements returns a row.
  void draw_range(const Claim& claim, std::vector<std::string>& statements) const {
    const std::string name = literal(claim.tag);
    statements.insert(
        statements.end(),
        {
            // Zeroed, so that it is still zero if no ticket is drawn.
            "DO LAST_INSERT_ID(0)",
            fmt::format("SELECT COUNT(*) INTO @known FROM {} WHERE {} = {} AND {} >= {}", table_,
                        name_, name, id_, claim.lowest - 1),
            fmt::format("REPLACE INTO {} ({}) SELECT {} FROM DUAL WHERE @known", table_, name_,
                        name),
            fmt::format("SET @first = LAST_INSERT_ID(), "
                        "@last = LAST_INSERT_ID() + {} * @@auto_increment_increment",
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
    // The class that counts is the one that this range was drawn in.
    const Status disjoint = note_class({.increment = range.stride, .offset = integer(row.at(3))});
    if (!disjoint) return disjoint.error();
    return std::optional(range);
  }

  // Learns the server's class, and refuses a cluster in which LOCK TABLES does not stop all
  // writers.
  Status inspect() {
    const Result<Rows> rows =
        session_.run({show_variables({"auto_increment_increment", "auto_increment_offset",
                                      "wsrep_on", "group_replication_single_primary_mode"})});
    if (!rows) return rows.error();
    Variables variables = to_variables(*rows);
    if (variables["wsrep_on"] == "ON" ||
        variables["group_replication_single_primary_mode"] == "OFF") {
      return Error{ErrorCode::misconfigured,
                   fmt::format("{} is in a multi-primary cluster, where a table lock does not "
                               "stop other servers; use segment.source=leaf_alloc",
                               describe(session_.url()))};
    }
    return note_class({.increment = integer(variables["auto_increment_increment"]),
                       .offset = integer(variables["auto_increment_offset"])});
  }

  Status note_class(TicketClass reported) {
    classes_->note(server_, reported);
    return classes_->check_disjoint();
  }

  Session session_;
  std::size_t server_;
  std::shared_ptr<TicketClasses> classes_;
  std::shared_ptr<Catalog> catalog_;
  std::string table_;  // These three are quoted.
  std::string id_;
  std::string name_;
  TagQuery tags_;
};

}  // namespace

std::vector<TagStoreFactory> stub_stores(const std::vector<std::shared_ptr<PrimaryFinder>>& servers,
                                         const StubTable& table, std::int64_t step) {
  std::vector<std::string> names;
  names.reserve(servers.size());
  for (const auto& server : servers) names.push_back(describe(server->url()));
  const auto classes = std::make_shared<TicketClasses>(names);

  std::vector<TagStoreFactory> stores;
  for (std::size_t i = 0; i < servers.size(); ++i) {
    stores.emplace_back([finder = servers[i], i, classes,
                         catalog = std::make_shared<Catalog>(to_counter_table(table)), step] {
      return std::make_shared<StubStore>(finder, i, classes, catalog, step);
    });
  }
  return stores;
}

}  // namespace leafd::mysql
