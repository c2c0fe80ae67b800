#include "stores/mysql/backend.h"

#include "base/log.h"
#include "base/text.h"
#include "stores/mysql/key_column.h"
#include "stores/mysql/link.h"
#include "stores/mysql/primary_finder.h"
#include "stores/mysql/schema.h"
#include "stores/mysql/stub_store.h"
#include "stores/sql_backend.h"

namespace leafd::mysql {
namespace {

// Runs statements for SqlRegistry. If the registry's tables are missing, the error is `disabled`,
// because such a database is not broken: it only has the time-based schemes turned off.
Result<Rows> run_on_registry(const std::shared_ptr<Session>& session,
                             const std::vector<std::string>& statements) {
  Result<Rows> rows = session->run(statements);
  if (!rows.needs_operator()) return rows;

  const Result<Rows> tables =
      session->run({"SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() "
                    "AND table_name IN ('leaf_layout', 'leaf_worker')"});
  if (!tables || tables->size() == 2) return rows;
  return Error{ErrorCode::disabled,
               "{} shows no tables leaf_layout and leaf_worker; run `leafd init-db`, "
               "and give the user the grants in docs/stores.md",
               describe(session->url())};
}

class MysqlBackend final : public SqlBackend {
 public:
  MysqlBackend(MysqlUrl url, const StoreOptions& options)
      : url_(std::move(url)), options_(options) {}

  // Makes this backend the ticket server at index `place` in `all`.
  void serve_tickets(std::shared_ptr<TicketServers> all, std::size_t place) {
    ticket_servers_ = std::move(all);
    place_ = place;
  }

  const MysqlUrl& url() const { return url_; }
  std::string name() const override { return describe(url_); }

  Result<std::string> create_tables(std::vector<std::string>& warnings) override {
    const CounterTable in_use = options_.uses_stub_table ? to_counter_table(options_.stub)
                                                         : leaf_alloc_table(options_.table);
    TRY(create_schema(url_, in_use));
    if (const Status added = add_option_columns(url_); !added)
      warnings.push_back("could not check the columns of leaf_tag_option: " + added.error().detail);
    return name() + " has its tables";
  }

  CounterLocation counter_location() const override {
    if (ticket_servers_) return ticket_location();
    const std::vector<std::string> hosts = to_strings(url_.hosts);
    if (has_usual_table())
      return {"leaf_alloc on " + name(), {{"leaf_alloc", url_.database}, hosts}};
    return {fmt::format("{} on {}", in_quotes(options_.table), name()),
            {{"leaf_alloc", url_.database, options_.table}, hosts}};
  }

  Result<TagStoreFactory> open_counters() override {
    TRY(watch_primary());
    if (ticket_servers_)
      return stub_stores(primary_, options_.stub, options_.default_step, ticket_servers_, place_);
    return leaf_alloc_stores(primary_, {options_.table, options_.workers / 2});
  }

  std::string how_to_set_step(const std::string& tag, std::int64_t step) const override {
    if (ticket_servers_) return fmt::format("--set segment.default_step={}", step);
    return step_statement(has_usual_table() ? options_.table : identifier(options_.table), tag,
                          literal(tag), step);
  }

  Result<KeyColumn> read_key_column(std::string_view column) override {
    TRY(watch_primary());
    Session session(primary_);
    return mysql::read_key_column(session, column);
  }

  Result<RegistryPointer> open_registry(const std::string& scheme) override {
    TRY(watch_primary());
    const SqlRegistry::Dialect dialect{fmt::format("{} DIV 1000", server_unix_us), "INSERT IGNORE",
                                       "SELECT ROW_COUNT()"};
    return RegistryPointer(std::make_unique<SqlRegistry>(
        scheme, dialect, std::bind_front(run_on_registry, std::make_shared<Session>(primary_))));
  }

 private:
  Result<SqlLinkPointer> open_link() override {
    TRY(watch_primary());
    return mysql::open_link(primary_);
  }

  bool has_usual_table() const { return options_.table == StoreOptions().table; }

  // Marks are stored by a server's position in the list, so that a replacement server inherits
  // them.
  CounterLocation ticket_location() const {
    const bool is_one_of_several = ticket_servers_->urls().size() > 1;
    CounterLocation location{
        fmt::format("{} on {}{}", in_quotes(options_.stub.name), name(),
                    is_one_of_several ? "; IDs rise per ticket server, not per node" : ""),
        {{"stub", url_.database, options_.stub.name, std::to_string(place_)}, {}}};
    for (const MysqlUrl& server : ticket_servers_->urls())
      std::ranges::copy(to_strings(server.hosts), std::back_inserter(location.scope.hosts));
    return location;
  }

  // Creates the PrimaryFinder on first use, from the host roles saved in the state directory.
  Status watch_primary() {
    if (primary_) return {};
    const std::filesystem::path path = options_.state_dir / verdict_file_name(url_);
    const Verdict earlier = TRY(url_.hosts.size() > 1 ? read_verdict(path) : Verdict());
    const auto save = [path, may_save = options_.owns_state_dir](const Verdict& verdict) {
      if (const Status written = may_save ? write_verdict(path, verdict) : Status(); !written)
        logger().error("{}; a restart forgets which host is the primary", written.error().detail);
    };
    primary_ = std::make_shared<PrimaryFinder>(url_, earlier, save);
    return {};
  }

  const MysqlUrl url_;
  const StoreOptions& options_;
  std::shared_ptr<PrimaryFinder> primary_;
  std::shared_ptr<TicketServers> ticket_servers_;  // Null unless this is a ticket server.
  std::size_t place_ = 0;
};

}  // namespace

Result<BackendPointer> open_backend(std::string_view url, const StoreOptions& options) {
  const MysqlUrl parsed = TRY(parse_mysql_url(url, options));
  return BackendPointer(std::make_shared<MysqlBackend>(parsed, options));
}

Result<std::vector<BackendPointer>> open_ticket_servers(const std::vector<std::string>& urls,
                                                        const StoreOptions& options,
                                                        const BackendPointer& db) {
  std::vector<MysqlUrl> parsed;
  parsed.reserve(urls.size());
  for (const std::string& text : urls)
    parsed.push_back(TRY(parse_mysql_url(text, options, /*keeps_own_password=*/true)));
  const auto all = std::make_shared<TicketServers>(parsed);
  std::shared_ptr<MysqlBackend> unplaced_db = std::dynamic_pointer_cast<MysqlBackend>(db);
  std::vector<BackendPointer> servers;
  for (const MysqlUrl& url : parsed) {
    const bool is_db = unplaced_db && unplaced_db->url() == url;
    const auto server =
        is_db ? std::exchange(unplaced_db, nullptr) : std::make_shared<MysqlBackend>(url, options);
    server->serve_tickets(all, servers.size());
    servers.push_back(server);
  }
  return servers;
}

}  // namespace leafd::mysql
