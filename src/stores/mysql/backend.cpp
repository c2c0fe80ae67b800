#include "stores/mysql/backend.h"

#include "base/text.h"
#include "stores/mysql/parts.h"
#include "stores/sql/backend.h"

namespace leafd::mysql {
namespace {

class MysqlBackend final : public ServerBackend {
 public:
  MysqlBackend(const SqlUrl& url, const StoreOptions& options)
      : ServerBackend(hosts_of(url), options) {}

  // Makes this backend the ticket server at index `place` in `all`.
  void serve_tickets(std::shared_ptr<TicketClasses> all, std::size_t place) {
    ticket_servers_ = std::move(all);
    place_ = place;
  }

  Result<std::string> create_tables() override {
    TRY(create_schema(url(), keeps_counters() ? std::optional(shape()) : std::nullopt));
    return name() + " has its tables";
  }

  CounterLocation counter_location() const override {
    if (ticket_servers_) return ticket_location();
    const std::vector<std::string> hosts = to_strings(url().hosts);
    if (has_usual_table())
      return {"leaf_alloc on " + name(), {{"leaf_alloc", url().database}, hosts}};
    return {fmt::format("{} on {}", in_quotes(options_.table), name()),
            {{"leaf_alloc", url().database, options_.table}, hosts}};
  }

  Result<TagStoreFactory> open_counters() override {
    if (ticket_servers_) return stub_stores(TRY(primary()), options_, ticket_servers_, place_);
    const auto table = std::make_shared<MysqlTable>(TRY(primary()), shape(), options_);
    return leaf_alloc_stores(table, options_.workers);
  }

  std::string how_to_set_step(const std::string& tag, std::int64_t step) const override {
    if (ticket_servers_) return fmt::format("--set segment.default_step={}", step);
    return step_statement(has_usual_table() ? options_.table : identifier(options_.table), tag,
                          literal(tag), step);
  }

  Result<KeyColumn> read_key_column(std::string_view column) override {
    SqlSession session(TRY(primary()));
    return mysql::read_key_column(session, column);
  }

 private:
  Result<SqlLinkPointer> open_link() override { return mysql::open_link(TRY(primary())); }
  std::string counter_table() const override { return shape().name; }
  TableShape shape() const {
    return ticket_servers_ ? stub_shape(options_) : TableShape{options_.table};
  }

  // Marks are stored by a server's position in the list, so that a replacement server inherits
  // them.
  CounterLocation ticket_location() const {
    const bool is_one_of_several = ticket_servers_->urls().size() > 1;
    CounterLocation location{
        fmt::format("{} on {}{}", in_quotes(options_.stub.name), name(),
                    is_one_of_several ? "; IDs rise per ticket server, not per node" : ""),
        {{"stub", url().database, options_.stub.name, std::to_string(place_)}, {}}};
    for (const SqlUrl& server : ticket_servers_->urls())
      std::ranges::copy(to_strings(server.hosts), std::back_inserter(location.scope.hosts));
    return location;
  }

  std::shared_ptr<TicketClasses> ticket_servers_;  // Null unless this is a ticket server.
  std::size_t place_ = 0;
};

}  // namespace

Result<BackendPointer> open_backend(std::string_view url, const StoreOptions& options) {
  const SqlUrl parsed = TRY(parse_mysql_url(url, options));
  return BackendPointer(std::make_shared<MysqlBackend>(parsed, options));
}

Result<std::vector<BackendPointer>> open_ticket_servers(const std::vector<std::string>& urls,
                                                        const StoreOptions& options,
                                                        const BackendPointer& db) {
  std::vector<SqlUrl> parsed;
  parsed.reserve(urls.size());
  for (const std::string& text : urls)
    parsed.push_back(TRY(parse_mysql_url(text, options, /*keeps_own_password=*/true)));
  const auto all = std::make_shared<TicketClasses>(parsed);
  std::shared_ptr<MysqlBackend> unplaced_db = std::dynamic_pointer_cast<MysqlBackend>(db);
  std::vector<BackendPointer> servers;
  for (const SqlUrl& url : parsed) {
    const bool is_db = unplaced_db && unplaced_db->url() == url;
    const auto server =
        is_db ? std::exchange(unplaced_db, nullptr) : std::make_shared<MysqlBackend>(url, options);
    server->serve_tickets(all, servers.size());
    servers.push_back(server);
  }
  return servers;
}

}  // namespace leafd::mysql
