#pragma once

#include "schemes/snowflake/worker_registry.h"
#include "stores/sql/link.h"

namespace leafd {

// Keeps worker ids in the tables leaf_layout and leaf_worker. Values are formatted into the
// statements without escaping, which is safe because none of them is text that a user supplied. The
// caller of Backend::open_registry() owns it, and one thread at a time may use it.
class SqlRegistry final : public snowflake::WorkerRegistry {
 public:
  // `database` names it in error messages.
  SqlRegistry(std::string scheme, std::string database, SqlLinkPointer link)
      : scheme_(std::move(scheme)), database_(std::move(database)), link_(std::move(link)) {}

  Status enrol(const std::string& layout) override {
    const std::string row =
        fmt::format("leaf_layout (scheme, layout, format_version) VALUES ('{}', '{}', {})", scheme_,
                    layout, registry_version);
    return explain(link_->count_changes(link_->insert_if_new(row, "scheme"))).status();
  }

  Result<snowflake::Roster> read() override {
    const Rows rows = TRY(explain(link_->run_each({fmt::format(
                              "SELECT layout, format_version, {}, worker_id, token, ceiling_ms, "
                              "expires_ms, clock_offset_ms FROM leaf_layout LEFT JOIN leaf_worker "
                              "USING (scheme) WHERE scheme = '{}'",
                              link_->unix_ms(), scheme_)})))
                          .front();
    snowflake::Roster roster;
    for (const auto& row : rows) {
      const auto number = [&](std::size_t i) {
        return parse_integer(row.at(i).value_or("")).value_or(0);
      };
      if (number(1) != registry_version)
        return Error{ErrorCode::unknown_format, "leaf_layout has an unknown format; upgrade leafd"};
      roster.layout = row.at(0).value_or("");
      roster.clock_ms = number(2);
      if (row.at(3)) roster.rows[number(3)] = {number(4), number(5), number(6), number(7)};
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
    return TRY(explain(link_->count_changes(write))) == 1;
  }

 private:
  static constexpr std::int64_t registry_version = 1;

  // If the registry's tables are missing, the error becomes `disabled`, because such a database is
  // not broken: it only has the time-based schemes turned off.
  template <typename T>
  Result<T> explain(Result<T> result) {
    if (!result.needs_operator()) return result;
    const Result<bool> has_layout = link_->has_table("leaf_layout");
    const Result<bool> has_both =
        has_layout && *has_layout ? link_->has_table("leaf_worker") : has_layout;
    if (!has_both || *has_both) return result;
    return Error{ErrorCode::disabled,
                 "{} shows no tables leaf_layout and leaf_worker; run `leafd init-db`, and give "
                 "the user the grants in docs/stores.md",
                 database_};
  }

  const std::string scheme_;
  const std::string database_;
  const SqlLinkPointer link_;
};

}  // namespace leafd
