#include "stores/postgresql/backend.h"

#include "stores/postgresql/parts.h"
#include "stores/sql/backend.h"

namespace leafd::postgresql {
namespace {

class PostgresqlBackend final : public ServerBackend {
 public:
  using ServerBackend::ServerBackend;

  Result<std::string> create_tables() override {
    // This finder is not kept, because it may have seen the hosts without the database.
    const auto connect = [&] {
      return postgresql::open_link(std::make_shared<PrimaryFinder>(hosts_of(url(), options_.table)),
                                   options_.table);
    };
    if (connect()->execute("SELECT 1").failed_with(ErrorCode::bad_schema)) TRY(create_database());
    const SqlLinkPointer link = connect();
    if (keeps_counters()) TRY(check_no_lookalike(*link, url(), options_.table));
    TRY(create_schema(*link, options_.table, keeps_counters()));
    return name() + " has its tables";
  }

  CounterLocation counter_location() const override {
    return {fmt::format("{} on {}", table_in_sql(), name()),
            {{"postgresql", url().database, options_.table}, to_strings(url().hosts)}};
  }

  Result<TagStoreFactory> open_counters() override {
    const auto table =
        std::make_shared<PostgresqlTable>(TRY(primary()), TableShape{options_.table}, options_);
    return leaf_alloc_stores(table, options_.workers);
  }

  std::string how_to_set_step(const std::string& tag, std::int64_t step) const override {
    return step_statement(table_in_sql(), tag, literal(tag), step);
  }

  Result<KeyColumn> read_key_column(std::string_view column) override {
    SqlSession session(TRY(primary()));
    return postgresql::read_key_column(session, column);
  }

 private:
  Result<SqlLinkPointer> open_link() override {
    return postgresql::open_link(TRY(primary()), options_.table);
  }

  std::string table_in_sql() const {
    return has_usual_table() ? options_.table : identifier(options_.table);
  }

  // This cannot be done inside a transaction, or without a connection to some other database.
  Status create_database() const {
    SqlUrl server = url();
    server.database = "postgres";
    const HostPort host = TRY(PrimaryFinder(hosts_of(server, options_.table)).primary());
    return Connection(on_host(server, host))
        .send({"CREATE DATABASE " + identifier(url().database)})
        .status();
  }
};

}  // namespace

Result<BackendPointer> open_backend(std::string_view url, const StoreOptions& options) {
  const SqlUrl parsed = TRY(parse_database_url(url, options));
  return BackendPointer(
      std::make_shared<PostgresqlBackend>(hosts_of(parsed, options.table), options));
}

}  // namespace leafd::postgresql
