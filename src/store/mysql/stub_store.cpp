#include "store/mysql/stub_store.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <deque>

#include "store/mysql/session.h"
#include "store/mysql/tag_query.h"
#include "store/mysql/ticket_classes.h"

namespace leafd::mysql {
namespace {

// What the stores of all threads know about the ticket servers.
struct Servers {
  explicit Servers(const std::vector<std::string>& names) : classes(names), down(names.size()) {}

  TicketClasses classes;
  std::atomic<std::size_t> preferred = 0;
  std::vector<std::atomic<bool>> down;
};

class StubStore final : public RangeStore {
 public:
  StubStore(const std::vector<MysqlUrl>& urls, std::shared_ptr<Servers> servers,
            const StubTable& table, std::int64_t step)
      : servers_(std::move(servers)),
        table_(identifier(table.name)),
        id_(identifier(table.id_column)),
        name_(identifier(table.name_column)),
        tags_(fmt::format("SELECT {}, LEAST({}, {}) + 1, {} FROM {}", name_, id_, int64_max - 1,
                          step, table_),
              name_) {
    for (const MysqlUrl& url : urls) sessions_.emplace_back(url);
  }

  Status ping() override {
    return ask([&](std::size_t server) { return sessions_[server].execute("DO 0"); });
  }

  // The tags of all servers that answer. This is also what notices that a server is back.
  Result<std::vector<TagRow>> list() override {
    std::optional<std::vector<TagRow>> all;
    std::optional<Error> failure;
    for (std::size_t server = 0; server < sessions_.size(); ++server) {
      const Status inspected = inspect(server);
      const auto rows = inspected ? tags_.list(sessions_[server]) : inspected.error();
      if (rows.failed_with(ErrorCode::misconfigured)) return rows.error();
      note_health(server, rows ? Status() : rows.error());
      if (!rows) {
        failure = rows.error();
        continue;
      }
      if (!all) all.emplace();
      all->insert(all->end(), rows->begin(), rows->end());
    }
    if (Status disjoint = servers_->classes.check_disjoint(); !disjoint) return disjoint.error();
    if (!all) return *failure;
    return std::move(*all);
  }

  Result<std::optional<TagRow>> find(const std::string& tag) override {
    return ask([&](std::size_t server) { return tags_.find(sessions_[server], tag); });
  }

  Status create(const std::string& tag, std::int64_t /*step*/) override {
    // REPLACE and not INSERT, as ticket clients do: on a row that exists it only spends a ticket.
    return ask([&](std::size_t server) {
      return sessions_[server].execute(
          fmt::format("REPLACE INTO {} ({}) VALUES ({})", table_, name_, literal(tag)));
    });
  }

  Result<std::optional<Range>> reserve(const std::string& tag, std::int64_t count) override {
    return ask([&](std::size_t server) { return reserve_on(server, tag, count); });
  }

 private:
  static bool is_miss(const Status& /*answer*/) { return false; }
  template <typename T>
  static bool is_miss(const Result<std::optional<T>>& answer) {
    return answer && !*answer;
  }

  // Tries the servers in turn, from the preferred one, until one has an answer. A server without
  // the tag passes the question on, but not to a server that is down: that would cost a timeout.
  template <typename Question>
  std::invoke_result_t<Question, std::size_t> ask(Question question) {
    std::optional<std::invoke_result_t<Question, std::size_t>> best;
    const std::size_t first = servers_->preferred;
    for (std::size_t i = 0; i < sessions_.size(); ++i) {
      const std::size_t server = (first + i) % sessions_.size();
      if (best && is_miss(*best) && servers_->down[server]) continue;
      auto answer = question(server);
      const bool is_down = answer.failed_with(ErrorCode::store_unavailable);
      note_health(server, is_down ? answer.error() : Status());
      if (!is_down && !is_miss(answer)) return answer;
      if (!best || !is_down) best = std::move(answer);
    }
    return std::move(*best);
  }

  void note_health(std::size_t server, const Status& health) {
    if (sessions_.size() == 1) return;
    const bool was_down = servers_->down[server].exchange(!health);
    if (!health && !was_down) spdlog::warn("lost a ticket server: {}", health.error().detail);
    if (health && was_down) spdlog::info("{} is back", describe(sessions_[server].url()));
    if (health && servers_->down[servers_->preferred]) servers_->preferred = server;
  }

  // Learns the server's class, and refuses a cluster in which LOCK TABLES does not stop all
  // writers.
  Status inspect(std::size_t server) {
    const Result<Rows> rows = sessions_[server].run(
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
                                 describe(sessions_[server].url()))};
      }
    }
    servers_->classes.note(server, reported);
    return {};
  }

  // Draws one ticket, then moves the counter to the end of the range. The table lock keeps other
  // programs' tickets out of it, and one round trip means that a frozen leafd cannot hold the lock.
  Result<std::optional<Range>> reserve_on(std::size_t server, const std::string& tag,
                                          std::int64_t count) {
    if (Status inspected = inspect(server); !inspected) return inspected.error();
    if (Status disjoint = servers_->classes.check_disjoint(); !disjoint) return disjoint.error();

    const std::string name = literal(tag);
    const Result<Rows> rows = sessions_[server].run({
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
    servers_->classes.note(server, {.increment = range.stride, .offset = integer(row.at(3))});
    if (Status disjoint = servers_->classes.check_disjoint(); !disjoint) return disjoint.error();
    return std::optional(range);
  }

  std::shared_ptr<Servers> servers_;
  std::deque<Session> sessions_;
  std::string table_;
  std::string id_;
  std::string name_;
  TagQuery tags_;
};

}  // namespace

RangeStoreFactory stub_stores(const std::vector<MysqlUrl>& servers, const StubTable& table,
                              std::int64_t step) {
  std::vector<std::string> names;
  names.reserve(servers.size());
  for (const MysqlUrl& url : servers) names.push_back(describe(url));
  return [servers, shared = std::make_shared<Servers>(names), table, step] {
    return std::make_shared<StubStore>(servers, shared, table, step);
  };
}

}  // namespace leafd::mysql
