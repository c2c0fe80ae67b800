#include <set>

#include "base/log.h"
#include "guard/encoding.h"
#include "guard/rule.h"
#include "stores/sql/backend.h"
#include "stores/sql/serial_sql.h"

namespace leafd {
namespace {

const TableNames guard_tables{"leaf_origin", "leaf_node", "leaf_stamp"};
// A dump that is being loaded drops each table for a moment.
constexpr Duration longest_reload = 3s;

// Keeps the guard's records in those tables. `database` names it in messages.
class SqlRecords final : public guard::RecordStore {
 public:
  SqlRecords(SqlLinkPointer link, std::string database, std::string counter_table,
             const RecordOptions& options)
      : link_(std::move(link)),
        database_(std::move(database)),
        counter_table_(std::move(counter_table)),
        options_(options) {
    if (!counter_table_.empty()) tables_.push_back(counter_table_);
    tables_.emplace_back("leaf_worker");
    if (options.has_serials) watch_serial_tables();
  }

  void watch_serial_tables() override {
    tables_.insert(tables_.end(), serial_tables.begin(), serial_tables.end());
  }

  Result<guard::Reading> read() override {
    std::vector<std::string> statements{"SELECT counter_table, body FROM leaf_origin",
                                        "SELECT counter_table, body FROM leaf_node",
                                        link_->select_state(tables_)};
    const auto own_statements = std::ssize(statements);
    std::ranges::copy(link_->select_server(is_own_row_), std::back_inserter(statements));
    for (int attempts = 0; attempts < 5; ++attempts) {
      const Result<std::vector<Rows>> answers = link_->run_each(statements);
      if (!answers && !answers.needs_operator()) return answers.error();
      const TableState state =
          answers ? link_->to_state(answers->at(2)) : TRY(link_->read_state(tables_));
      if (state.is_settling) return guard::Reading{.server = {.is_settling = true}};
      if (!TRY(has_tables(state))) continue;
      TRY(answers.status());

      guard::Server server = to_server(state);
      if (link_->describe_server(std::span(*answers).subspan(own_statements), server))
        return to_reading(std::move(server), answers->at(0), answers->at(1));
    }
    return Error{ErrorCode::store_unavailable, "{} keeps changing; retry", database_};
  }

  Status write_origin(const guard::Origin& origin) override {
    const std::string body = link_->literal(guard::encode(origin));
    if (origin.revision == 1) {
      return link_->write({link_->insert_if_new(
          fmt::format("leaf_origin (counter_table, revision, phase, written, body) VALUES ({}, 1, "
                      "{}, {}, {})",
                      link_->literal(counter_table_), origin.phase(), link_->write_marker(), body),
          "counter_table")});
    }
    return link_->write({fmt::format(
        "UPDATE leaf_origin SET revision = {}, phase = {}, written = {}, body = {} WHERE {} AND "
        "revision = {}",
        origin.revision, origin.phase(), link_->write_marker(), body, is_own_row_,
        origin.revision - 1)});
  }

  Status write_heartbeat(const guard::Heartbeat& heartbeat) override {
    const std::string node = link_->literal(heartbeat.presence.node);
    const std::string body = link_->literal(guard::encode(heartbeat));
    const std::string is_its_row = fmt::format("{} AND node = {}", is_own_row_, node);
    std::vector<std::string> writes;
    // A row that has vanished since it was read is not put back. A dump may be loading, and would
    // fail if its own row were there already.
    if (!nodes_read_.contains(heartbeat.presence.node)) {
      writes.push_back(link_->insert_if_new(
          fmt::format(
              "leaf_node (counter_table, node, sequence_number, body) VALUES ({}, {}, {}, {})",
              link_->literal(counter_table_), node, heartbeat.presence.sequence, body),
          "counter_table, node"));
    }
    writes.push_back(
        fmt::format("UPDATE leaf_node SET sequence_number = {0}, body = {1} WHERE {2} AND "
                    "sequence_number <= {0}",
                    heartbeat.presence.sequence, body, is_its_row));
    const Rows rows = TRY(link_->transact(writes, "SELECT 1 FROM leaf_node WHERE " + is_its_row));
    return rows.empty() ? guard::store_has_changed() : Status();
  }

  Status delete_nodes(std::span<const std::string> nodes) override {
    return link_->write({fmt::format("DELETE FROM leaf_node WHERE {} AND node IN ({})", is_own_row_,
                                     link_->literals(nodes))});
  }

  Result<guard::Stamps> read_stamps(guard::Kind kind) override {
    const StampTable table(*link_, counter_table_, kind);
    return StampTable::to_selected(TRY(link_->transact({}, table.select({})))).stamps;
  }

  Status write_stamps(guard::Kind kind, const guard::Stamps& stamps) override {
    const StampTable table(*link_, counter_table_, kind);
    std::vector<std::string> rows;
    for (const auto& [name, stamp] : stamps) rows.push_back(table.values(name, stamp));
    return in_batches(rows, [&](auto batch) {
      return link_->write({table.merge(fmt::format("VALUES ({})", fmt::join(batch, "), (")))});
    });
  }

  Result<guard::Counters> read_serials() override {
    const Rows rows = TRY(link_->transact({}, select_all_serials(*link_)));
    guard::Counters serials;
    for (const Row& row : rows) serials[row.at(0).value_or("")] = integer(row.at(1));
    return serials;
  }

 private:
  // Returns false if it has just created them.
  Result<bool> has_tables(const TableState& state) {
    const auto exists = [&](std::size_t table) { return state.copies.at(table).has_value(); };
    // The segment scheme explains this. Until then, the database may be the wrong one.
    if (!counter_table_.empty() && !exists(guard_tables.size())) {
      return Error{ErrorCode::store_unavailable, "{} shows no table {}", database_,
                   in_quotes(counter_table_)};
    }
    if (exists(0) && exists(1) && exists(2)) {
      create_from_ = never;
      has_created_ = false;
      return true;
    }
    if (!options_.may_create) return lacks_tables("start a node, or run `leafd init-db`");
    if (create_from_ == never) create_from_ = Clock::now() + longest_reload;
    if (Clock::now() < create_from_) {
      return Error{ErrorCode::store_unavailable,
                   "a table of leafd's has vanished from {}; a dump may be loading", database_};
    }
    const Status created = link_->create_own_tables();
    // A user who may create tables, but not read them, finds them missing again.
    if (created.failed_with(ErrorCode::access_denied) ||
        (created && std::exchange(has_created_, true))) {
      return lacks_tables(fmt::format(
          "this node may not create or use them. Set segment.marks_only=true to do without that "
          "protection, or have an administrator run `leafd init-db` or these statements, and give "
          "the user the grants in docs/databases.md:\n\n{}",
          link_->guard_tables_script()));
    }
    TRY(created);
    logger().info("created leafd's own tables in {}", database_);
    return false;
  }

  Error lacks_tables(std::string_view remedy) const {
    return {ErrorCode::bad_schema, "{} lacks the tables {}, by which leafd notices a restore; {}",
            database_, joined(guard_tables), remedy};
  }

  guard::Server to_server(const TableState& state) const {
    const ServerIdentity identity = link_->server();
    guard::Server server{
        .id = identity.origin, .member = identity.member, .now_ms = state.unix_us / 1000};
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      if (const auto copy = state.copies.at(i)) server.instance.copies[tables_[i]] = *copy;
    }
    return server;
  }

  Result<guard::Reading> to_reading(guard::Server server, const Rows& origins, const Rows& nodes) {
    guard::Reading reading{std::move(server)};
    for (const Row& row : origins) {
      if (row.at(0) == counter_table_)
        reading.origin = TRY(guard::decode_origin(row.at(1).value_or("")));
    }
    nodes_read_.clear();
    for (const Row& row : nodes) {
      const guard::Heartbeat node = TRY(guard::decode_heartbeat(row.at(1).value_or("")));
      if (row.at(0) == counter_table_) {
        reading.nodes.push_back(node);
        nodes_read_.insert(node.presence.node);
      } else if (node.has_serials && !node.presence.is_stopped) {
        const std::int64_t silent_ms = reading.server.now_ms - node.presence.at_ms;
        reading.shares_serials = reading.shares_serials || silent_ms < guard::pruning_age_ms;
      }
    }
    if (origins.empty()) reading.was_restored_before_upgrade = TRY(were_released_tables_restored());
    return reading;
  }

  // This is the whole migration from leafd 0.2.0, whose rows named their server and their copy of
  // the tables. If there are such rows and none matches, they were restored or moved.
  Result<bool> were_released_tables_restored() {
    const TableState state = TRY(link_->read_state({"leaf_alloc_stamp"}));
    const auto has_only_others = [&](std::string_view rows,
                                     const TableNames& tables) -> Result<bool> {
      const ServerIdentity server = link_->server();
      const Rows matches = TRY(link_->transact(
          {}, fmt::format("SELECT MAX(CASE WHEN origin = {} AND (cluster_member <> {} OR "
                          "table_created = {}) THEN 1 ELSE 0 END) FROM {} AND origin <> 0",
                          server.origin, server.member, link_->released_copy(tables), rows)));
      return integer(matches.at(0).at(0)) == 0;
    };
    if (state.copies.at(0) &&
        TRY(has_only_others("leaf_alloc_stamp WHERE counter_table = " + link_->text(counter_table_),
                            {counter_table_})))
      return true;
    if (!options_.has_serials || !TRY(link_->read_state(serial_tables)).copies.at(0)) return false;
    return has_only_others("leaf_serial WHERE (last_serial > 0 OR turns > 0)", serial_tables);
  }

  const SqlLinkPointer link_;
  const std::string database_;
  const std::string counter_table_;
  const RecordOptions options_;
  const std::string is_own_row_ = "counter_table = " + link_->literal(counter_table_);
  TableNames tables_ = guard_tables;  // The counter table comes next, if there is one.
  Time create_from_ = long_ago;       // It is `never` while the tables are there.
  bool has_created_ = false;
  std::set<std::string> nodes_read_;  // They had a row at the last reading.
};

}  // namespace

Result<RecordStorePointer> SqlBackend::open_records(const RecordOptions& options) {
  return RecordStorePointer(
      std::make_unique<SqlRecords>(TRY(open_link()), name(), guarded_table(), options));
}

}  // namespace leafd
