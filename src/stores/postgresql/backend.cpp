#include "stores/postgresql/backend.h"

#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"
#include "embedded.h"
#include "stores/postgresql/key_column.h"
#include "stores/postgresql/leaf_alloc_store.h"
#include "stores/postgresql/link.h"
#include "stores/postgresql/role.h"
#include "stores/sql/backend.h"

namespace leafd::postgresql {
namespace {

class PostgresqlBackend final : public SqlBackend {
 public:
  PostgresqlBackend(DatabaseUrl url, const StoreOptions& options)
      : url_(std::move(url)), options_(options) {}

  std::string name() const override { return describe(url_); }

  Result<std::string> create_tables(std::vector<std::string>& /*warnings*/) override {
    // This finder is not kept, because it may have seen the hosts without the database.
    const auto open_session = [&] {
      return SqlSession(std::make_shared<PrimaryFinder>(hosts_of(url_, options_.table)));
    };
    if (open_session().execute("SELECT 1").failed_with(ErrorCode::bad_schema))
      TRY(create_database());
    SqlSession session = open_session();
    TRY(Catalog(url_, options_.table).check_no_lookalike(session));
    const std::string tables =
        boost::replace_first_copy(std::string(embedded::postgresql_sql), "EXISTS leaf_alloc",
                                  "EXISTS " + identifier(options_.table));
    const std::string in_schema = TRY(choose_schema(session));
    TRY(session.run({in_schema, tables, std::string(embedded::leaf_layout_sql),
                     std::string(embedded::leaf_worker_sql)}));
    return name() + " has its tables";
  }

  CounterLocation counter_location() const override {
    return {fmt::format("{} on {}", table_in_sql(), name()),
            {{"postgresql", url_.database, options_.table}, to_strings(url_.hosts)}};
  }

  Result<TagStoreFactory> open_counters() override {
    return leaf_alloc_stores(TRY(primary()), std::make_shared<Catalog>(url_, options_.table),
                             LockWaits(options_.workers / 2));
  }

  std::string how_to_set_step(const std::string& tag, std::int64_t step) const override {
    return step_statement(table_in_sql(), tag, literal(tag), step);
  }

  Result<KeyColumn> read_key_column(std::string_view column) override {
    SqlSession session(TRY(primary()));
    return postgresql::read_key_column(session, column);
  }

 private:
  Result<SqlLinkPointer> open_link() override { return postgresql::open_link(TRY(primary())); }

  std::string table_in_sql() const {
    return options_.table == StoreOptions().table ? options_.table : identifier(options_.table);
  }

  // Returns a statement after which tables are created beside those that exist. In an earlier
  // schema of the search path, new and empty tables would hide those.
  Result<std::string> choose_schema(SqlSession& session) const {
    const Rows schemas = TRY(session.run(
        {fmt::format("SELECT DISTINCT relnamespace::regnamespace FROM pg_class WHERE oid IN ({})",
                     own_table_oids(options_.table))}));
    if (schemas.size() > 1)
      return Error{ErrorCode::bad_schema,
                   "leafd's tables in {} are in several schemas; move them into one", name()};
    // The server has quoted the name.
    return schemas.empty() ? "SELECT 1"
                           : "SET LOCAL search_path = " + schemas.front().at(0).value_or("");
  }

  // This cannot be done inside a transaction, or without a connection to some other database.
  Status create_database() const {
    DatabaseUrl server = url_;
    server.database = "postgres";
    const HostPort host = TRY(PrimaryFinder(hosts_of(server, options_.table)).primary());
    return Connection(on_host(server, host))
        .send({"CREATE DATABASE " + identifier(url_.database)})
        .status();
  }

  // The finder is made on first use, because it starts threads.
  Result<std::shared_ptr<PrimaryFinder>> primary() {
    if (!finder_) finder_ = TRY(PrimaryFinder::open(hosts_of(url_, options_.table), options_));
    return finder_;
  }

  const DatabaseUrl url_;
  const StoreOptions& options_;
  std::shared_ptr<PrimaryFinder> finder_;
};

}  // namespace

Result<BackendPointer> open_backend(std::string_view url, const StoreOptions& options) {
  const DatabaseUrl parsed = TRY(parse_database_url(url, options));
  return BackendPointer(std::make_shared<PostgresqlBackend>(parsed, options));
}

}  // namespace leafd::postgresql
