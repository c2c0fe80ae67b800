#include "store/mysql/stub_store.h"

#include <fmt/core.h>

#include "store/mysql/session.h"
#include "store/mysql/tag_query.h"
#include "store/mysql/ticket_classes.h"

namespace leafd::mysql {
namespace {

// The stub table on one server.
class StubStore final : public RangeStore {
 public:
  StubStore(const MysqlUrl& url, std::size_t server, std::shared_ptr<TicketClasses> classes,
            const StubTable& table, std::int64_t step)
      : session_(url),
        server_(server),
        classes_(std::move(classes)),
        table_(identifier(table.name)),
        id_(identifier(table.id_column)),
        name_(identifier(table.name_column)),
        tags_(fmt::format("SELECT {}, LEAST({}, {}) + 1, {} FROM {}", name_, id_, int64_max - 1,
                          step, table_),
              name_) {}

  Status ping() override { return session_.execute("DO 0"); }

  Result<std::vector<TagRow>> list() override {
    if (Status inspected = inspect(); !inspected) return inspected.error();
    return tags_.list(session_);
  }

  Result<std::optional<TagRow>> find(const std::string& tag) override {
    return tags_.find(session_, tag);
  }

  Status create(const std::string& tag, std::int64_t /*step*/) override {
    // REPLACE and not INSERT, as ticket clients do: on a row that exists it only spends a ticket.
    return session_.execute(
        fmt::format("REPLACE INTO {} ({}) VALUES ({})", table_, name_, literal(tag)));
  }

  // Draws one ticket, then moves the counter to the end of the range. The table lock keeps other
  // programs' tickets out of it, and one round trip means that a frozen leafd cannot hold the lock.
  Result<std::optional<Range>> reserve(const std::string& tag, std::int64_t count) override {
    if (Status inspected = inspect(); !inspected) return inspected.error();

    const std::string name = literal(tag);
    const Result<Rows> rows = session_.run({
        // A session keeps the values that it was opened with.
        "SET SESSION autocommit = 0, auto_increment_increment = @@GLOBAL.auto_increment_increment, "
        "auto_increment_offset = @@GLOBAL.auto_increment_offset",
        fmt::format("LOCK TABLES {} WRITE", table_),
        // Zeroed, so that it is still zero if no ticket is drawn.
        "DO LAST_INSERT_ID(0)",
        fmt::format("SELECT COUNT(*) INTO @known FROM {} WHERE {} = {}", table_, name_, name),
        fmt::format("REPLACE INTO {} ({}) SELECT {} FROM DUAL WHERE @known", table_, name_, name),
        fmt::format("SET @first = LAST_INSERT_ID(), "
                    "@last = LAST_INSERT_ID() + {} * @@auto_increment_increment",
                    count - 1),
        fmt::format("REPLACE INTO {} ({}, {}) SELECT @last, {} FROM DUAL WHERE @first", table_, id_,
                    name_, name),
        "COMMIT AND NO CHAIN NO RELEASE",
        "UNLOCK TABLES",
        "SET SESSION autocommit = 1",
        "SELECT @first, @last, @@auto_increment_increment, @@auto_increment_offset",
    });
    if (!rows) return rows.error();

    const Row& row = rows->at(0);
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

 private:
  // Learns the server's class, and refuses a cluster in which LOCK TABLES does not stop all
  // writers.
  Status inspect() {
    const Result<Rows> rows = session_.run(
        {"SHOW GLOBAL VARIABLES WHERE Variable_name IN ('auto_increment_increment', "
         "'auto_increment_offset', 'wsrep_on', 'group_replication_single_primary_mode')"});
    if (!rows) return rows.error();
    TicketClass reported;
    for (const Row& row : *rows) {
      const auto& name = row.at(0);
      const auto& value = row.at(1);
      if (name == "auto_increment_increment") reported.increment = integer(value);
      if (name == "auto_increment_offset") reported.offset = integer(value);
      if ((name == "wsrep_on" && value == "ON") ||
          (name == "group_replication_single_primary_mode" && value == "OFF")) {
        return Error{ErrorCode::misconfigured,
                     fmt::format("{} is in a multi-primary cluster, where a table lock does not "
                                 "stop other servers; use segment.source=leaf_alloc",
                                 describe(session_.url()))};
      }
    }
    return note_class(reported);
  }

  Status note_class(TicketClass reported) {
    classes_->note(server_, reported);
    return classes_->check_disjoint();
  }

  Session session_;
  std::size_t server_;
  std::shared_ptr<TicketClasses> classes_;
  std::string table_;
  std::string id_;
  std::string name_;
  TagQuery tags_;
};

}  // namespace

std::vector<RangeStoreFactory> stub_stores(const std::vector<MysqlUrl>& servers,
                                           const StubTable& table, std::int64_t step) {
  std::vector<std::string> names;
  names.reserve(servers.size());
  for (const MysqlUrl& url : servers) names.push_back(describe(url));
  const auto classes = std::make_shared<TicketClasses>(names);

  std::vector<RangeStoreFactory> stores;
  for (std::size_t i = 0; i < servers.size(); ++i) {
    stores.emplace_back([url = servers[i], i, classes, table, step] {
      return std::make_shared<StubStore>(url, i, classes, table, step);
    });
  }
  return stores;
}

}  // namespace leafd::mysql
