#pragma once

#include "schemes/snowflake/worker_registry.h"
#include "stores/sql/stamp_table.h"

namespace leafd {

// Keeps worker ids in the tables leaf_layout and leaf_worker. Values are formatted into the
// statements without escaping, which is safe because none of them is text that a user supplied. The
// caller of Backend::open_registry() owns it, and one thread at a time may use it.
class SqlRegistry final : public snowflake::WorkerRegistry {
 public:
  // `database` names it in error messages. `guarded_table` is empty with segment.marks_only.
  SqlRegistry(std::string scheme, std::string database, SqlLinkPointer link,
              const std::optional<std::string>& guarded_table)
      : scheme_(std::move(scheme)),
        database_(std::move(database)),
        link_(std::move(link)),
        phase_(guarded_table ? StampTable(*link_, *guarded_table, guard::Kind::tag).phase() : "0") {
  }

  Status enrol(const std::string& layout) override {
    const std::string row =
        fmt::format("leaf_layout (scheme, layout, format_version) VALUES ('{}', '{}', {})", scheme_,
                    layout, registry_version);
    return explain(link_->execute(link_->insert_if_new(row, "scheme")));
  }

  Result<snowflake::Roster> read() override {
    const std::vector<Rows> answers = TRY(explain(link_->run_each(
        {fmt::format("SELECT layout, format_version, worker_id, token, ceiling_ms, expires_ms, "
                     "clock_offset_ms FROM leaf_layout LEFT JOIN leaf_worker USING (scheme) WHERE "
                     "scheme = '{}'",
                     scheme_),
         link_->select_state({"leaf_worker"}, phase_)})));
    const TableState state = link_->to_state(answers.back());
    snowflake::Roster roster;
    roster.answer = link_->answer(state, 1);
    roster.clock_ms = state.unix_us / 1000;
    for (const auto& row : answers.front()) {
      const auto number = [&](std::size_t i) {
        return parse_integer(row.at(i).value_or("")).value_or(0);
      };
      if (number(1) != registry_version)
        return Error{ErrorCode::unknown_format, "leaf_layout has an unknown format; upgrade leafd"};
      roster.layout = row.at(0).value_or("");
      if (row.at(2)) roster.rows[number(2)] = {number(3), number(4), number(5), number(6)};
    }
    return roster;
  }

  Result<bool> replace(std::int64_t worker, const std::optional<snowflake::WorkerRow>& old,
                       const snowflake::WorkerRow& row) override {
    const std::string write =
        old ? fmt::format(
                  "UPDATE leaf_worker SET token = {}, ceiling_ms = {}, expires_ms = {}, "
                  "clock_offset_ms = {} WHERE scheme = '{}' AND worker_id = {} AND token = {} AND "
                  "ceiling_ms = {}",
                  row.token, row.ceiling_ms, row.expires_ms, row.clock_offset_ms, scheme_, worker,
                  old->token, old->ceiling_ms)
            : link_->insert_if_new(
                  fmt::format("leaf_worker (scheme, worker_id, token, ceiling_ms, expires_ms, "
                              "clock_offset_ms) VALUES ('{}', {}, {}, {}, {}, {})",
                              scheme_, worker, row.token, row.ceiling_ms, row.expires_ms,
                              row.clock_offset_ms),
                  "scheme, worker_id");
    const std::string is_written = fmt::format(
        "SELECT 1 FROM leaf_worker WHERE scheme = '{}' AND worker_id = {} AND token = {} AND "
        "ceiling_ms = {} AND expires_ms = {}",
        scheme_, worker, row.token, row.ceiling_ms, row.expires_ms);
    return !TRY(explain(link_->transact({write}, is_written))).empty();
  }

 private:
  static constexpr std::int64_t registry_version = 1;

  // If the registry's tables are missing, the error becomes `disabled`, because such a database is
  // not broken: it only has the time-based schemes turned off.
  template <typename T>
  Result<T> explain(Result<T> result) {
    if (!result.needs_operator()) return result;
    const Result<TableState> state = link_->read_state({"leaf_layout", "leaf_worker"});
    if (!state || (state->copies.at(0) && state->copies.at(1))) return result;
    return Error{ErrorCode::disabled,
                 "{} shows no tables leaf_layout and leaf_worker; run `leafd init-db`, and give "
                 "the user the grants in docs/databases.md",
                 database_};
  }

  const std::string scheme_;
  const std::string database_;
  const SqlLinkPointer link_;
  const std::string phase_;  // An SQL expression.
};

}  // namespace leafd
