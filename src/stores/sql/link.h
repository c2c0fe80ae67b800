#pragma once

#include "guard/records.h"
#include "stores/sql/hosts.h"

namespace leafd {

using TableNames = std::vector<std::string>;

// Which copy of some tables a database has.
struct TableState {
  std::int64_t unix_us = 0;  // The server's clock.
  // For each table, a number that changes when it is made anew. There is none if the table is
  // missing, or hidden from the user.
  std::vector<std::optional<std::int64_t>> copies{};
  bool is_settling = false;  // A dump may still be loading into one of them.
  std::int64_t phase = 0;    // The value of the expression `phase`, if one was given.

  // One number for the first `count` tables together.
  std::int64_t copy(std::size_t count) const {
    std::int64_t sum = 0;
    for (std::size_t i = 0; i < count; ++i) sum += copies.at(i).value_or(0);
    return sum;
  }
};

// One connection to an SQL database, and that database's dialect. All of leafd's tables are written
// once against it. Calls block, and only one thread at a time may use an instance.
class SqlLink {
 public:
  virtual ~SqlLink() = default;

  // Runs and commits each statement, and returns the rows of each. It connects again if need be, so
  // the statements must be safe to run twice. A reservation is, since that only leaves a gap.
  virtual Result<std::vector<Rows>> run_each(const std::vector<std::string>& statements) = 0;
  Result<Rows> run(const std::string& query) { return TRY(run_each({query})).front(); }
  Status execute(const std::string& statement) { return run_each({statement}).status(); }

  // These three never connect again, so they reach the server that gave the last answer, or fail.
  // This one runs `writes` and then `query` in one transaction, and returns the rows that the query
  // read, as far as they were committed.
  virtual Result<Rows> transact(const std::vector<std::string>& writes, const std::string& query) {
    std::vector<std::string> all = writes;
    all.push_back(query);
    return TRY(run_once(all)).back();
  }
  Status write(const std::vector<std::string>& writes) {
    return transact(writes, "SELECT 1").status();
  }
  // Sets an integer column to a positive `value` in the one row that meets `condition`, if there is
  // one, and returns that value. The statements `before` and `after` share its transaction.
  struct Assignment {
    std::vector<std::string> before;
    std::string table, column, value, condition;
    std::string after;
  };
  virtual Result<std::optional<std::int64_t>> assign(const Assignment& assignment) {
    const auto& [before, table, column, value, condition, after] = assignment;
    std::vector<std::string> all = before;
    all.insert(all.end(), {fmt::format("UPDATE {0} SET {1} = {2} WHERE {3} RETURNING {1}", table,
                                       column, value, condition),
                           after});
    const Rows rows = TRY(run_once(all)).at(before.size());
    return rows.empty() ? std::nullopt : std::optional(integer(rows.front().at(0)));
  }

  // The server that gave the last answer, and a number that changes with each new connection.
  virtual ServerIdentity server() const = 0;
  virtual std::int64_t connection() const = 0;
  guard::Answer answer(const TableState& state, std::size_t tables) const {
    return {server().origin, state.copy(tables), connection(), state.phase, state.is_settling};
  }

  // Next is the dialect. literal() is for the columns of leafd's own tables, which compare byte
  // for byte, and text() for those that operators edit.
  virtual std::string literal(std::string_view bytes) const = 0;
  virtual std::string text(std::string_view text) const { return literal(text); }
  std::string literals(std::span<const std::string> items) const {
    return joined(mapped(items, std::bind_front(&SqlLink::literal, this)));
  }
  virtual std::string identifier(std::string_view name) const { return std::string(name); }
  // Expressions for the UTF-8 bytes of a text, and for a 32-bit hash of bytes. Only a database that
  // shares the store of leaf_alloc needs them. A single CRC is linear, so in a sum of hashes, equal
  // edits to two rows would often cancel out.
  virtual std::string bytes_of(std::string_view text) const { return std::string(text); }
  virtual std::string hash(std::string_view bytes) const {
    return fmt::format("CRC32(CRC32({}))", bytes);
  }
  // `rows` is what follows INSERT INTO, and `key` lists the columns of that table's key.
  virtual std::string insert_if_new(std::string_view rows, std::string_view key) const = 0;
  // In `changes`, the value that would have been inserted into a column is proposed(column).
  virtual std::string insert_or_update(std::string_view rows, std::string_view key,
                                       std::string_view changes) const {
    return fmt::format("INSERT INTO {} ON CONFLICT ({}) DO UPDATE SET {}", rows, key, changes);
  }
  virtual std::string proposed(std::string_view column) const {
    return fmt::format("excluded.{}", column);
  }
  virtual std::string greatest(std::string_view first, std::string_view second) const {
    return fmt::format("GREATEST({}, {})", first, second);
  }

  // Returns an expression for the one value of `query`, for use in a write. It may append a
  // statement to `before`, which must then run first.
  virtual std::string value_of(std::string_view query, std::vector<std::string>& /*before*/) const {
    return fmt::format("({})", query);
  }

  // The statement that reads a TableState, and the function that parses its result.
  virtual std::string select_state(const TableNames& tables,
                                   std::string_view phase = "0") const = 0;
  virtual TableState to_state(const Rows& rows) const = 0;
  Result<TableState> read_state(const TableNames& tables) {
    return to_state(TRY(run(select_state(tables))));
  }
  // After the statements from pin(), the tables stay in place until the transaction ends, and
  // pinned_copy() is an expression for their TableState::copy().
  virtual std::vector<std::string> pin(const TableNames& /*tables*/) const { return {}; }
  virtual std::string pinned_copy(const TableNames& tables) const = 0;

  // The rest is for the guard's records.

  // The statements that describe the server, and the function that adds their results to `server`.
  // It returns false if they must be read again. `is_own_row` picks our row of leaf_origin.
  virtual std::vector<std::string> select_server(std::string_view is_own_row) const = 0;
  virtual bool describe_server(std::span<const Rows> answers, guard::Server& server) = 0;
  // An expression for leaf_origin.written, by which describe_server() tells our writes from a
  // dump's.
  virtual std::string write_marker() const { return "0"; }

  // An expression for the column table_created, as leafd 0.2.0 wrote it for these tables.
  virtual std::string released_copy(const TableNames& /*tables*/) const { return "0"; }

  // Creates those of leafd's own tables that are missing.
  virtual Status create_own_tables() { return {}; }
  // The statements that create the guard's three tables, for an administrator.
  virtual std::string guard_tables_script() const { return ""; }

 private:
  // Sends statements for transact() and assign(). A dialect in which they do not then form one
  // transaction must override those two.
  virtual Result<std::vector<Rows>> run_once(const std::vector<std::string>& statements) = 0;
};

using SqlLinkPointer = std::unique_ptr<SqlLink>;

}  // namespace leafd
