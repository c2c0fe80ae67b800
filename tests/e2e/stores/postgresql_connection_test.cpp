// How leafd reaches PostgreSQL: addresses, the environment, pooled sessions and TLS.

#include <arpa/inet.h>

#include "stores/backend.h"
#include "stores/postgresql/connection.h"
#include "support/catch.h"
#include "support/postgresql.h"
#include "support/restores.h"
#include "support/site.h"
#include "support/stores.h"

namespace leafd::test {
namespace {

// Runs `leafd tag list` with these environment variables.
Finished list_tags_with(const Args& variables, const std::string& url, Duration timeout = 30s) {
  const TempDir state;
  return run(Args{"env"} + variables +
             Args{leafd_path, "tag", "list", "--state-dir", state.path(), "--db", url,
                  fmt::format("--set=db_timeout_seconds={}", timeout / 1s)});
}

// Connections to it are established, and then hear nothing.
std::unique_ptr<Wire> listen_in_silence(const char* address, std::uint16_t port) {
  const int descriptor = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  auto wire = std::make_unique<Wire>(descriptor);
  const sockaddr_in place{AF_INET, htons(port), {::inet_addr(address)}, {}};
  REQUIRE(::bind(descriptor, reinterpret_cast<const sockaddr*>(&place), sizeof place) == 0);
  REQUIRE(::listen(descriptor, 16) == 0);
  return wire;
}

}  // namespace

TEST_CASE("variables that are meant for psql neither redirect nor weaken the URL", "[pg][direct]") {
  Database db;
  db.add_tag("order", 10);
  FaultProxy proxy(db.url().hosts.at(0).port);
  const TempDir dir;
  const std::string services = dir.write(
      "services", "[other]\nhostaddr=127.0.0.3\noptions=-csearch_path=other\nsslmode=disable\n");
  const std::string asks_for_tls = "\x04\xd2\x16\x2f";
  for (const Args& variables : {Args{"PGHOSTADDR=127.0.0.3"},
                                {"PGOPTIONS=-csearch_path=other"},
                                {"PGSSLMODE=disable"},
                                {"PGSERVICEFILE=" + services, "PGSERVICE=other"}}) {
    INFO(variables.front());
    const int before = proxy.count(asks_for_tls);
    CHECK_THAT(list_tags_with(variables, db.url_text(proxy.port())).output, has("order"));
    CHECK(proxy.count(asks_for_tls) > before);
  }
  CHECK_THAT(list_tags_with({"PGSERVICEFILE=" + services, "PGSERVICE=none"}, db.url_text()).output,
             has("unset PGSERVICE"));

  // They may still add what the URL leaves out.
  CHECK_THAT(list_tags_with({"PGSSLMODE=require"}, db.url_text()).output, has("not support SSL"));
  CHECK_THAT(list_tags_with(
                 {fmt::format("PGPASSWORD={}", sql_password)},
                 fmt::format("postgres://leaf@127.0.0.1:{}/{}", proxy.port(), db.url().database))
                 .output,
             has("order"));
}

TEST_CASE("every address of a host is tried, and its name is not taken for the cause",
          "[pg][direct]") {
  Database db;
  db.add_tag("order", 10);
  const std::uint16_t port = db.url().hosts.at(0).port;
  const auto silent = listen_in_silence("127.0.0.3", port);
  const TempDir dir;
  const Args names{
      "LD_PRELOAD=libnss_wrapper.so", "NSS_WRAPPER_DISABLE_DEEPBIND=1",
      "NSS_WRAPPER_HOSTS=" +
          dir.write("hosts",
                    "127.0.0.3 twice.test\n127.0.0.4 twice.test\n127.0.0.1 twice.test\n"
                    "127.0.0.4 certificates.test\n")};
  const auto list_on = [&](const std::string& host) {
    return list_tags_with(names,
                          fmt::format("postgres://leaf:{}@{}:{}/{}", sql_password, host, port,
                                      db.url().database),
                          3s)
        .output;
  };
  CHECK_THAT(list_on("twice.test"), has("order"));
  for (const std::string& host : Args{"certificates.test", percent_encode(dir / "private key")})
    CHECK_THAT(list_on(host), has("is up and can be reached") && !has("TLS"));
}

TEST_CASE("PostgreSQL is reached over a Unix socket", "[pg][direct]") {
  const TempDir dir;
  give_to_server_user(dir.path());
  SqlServer server({"--unix_socket_directories=" + dir.path()});
  const Database db(server);
  std::int64_t next = 1;
  for (const char* form : {"postgresql://leaf:{0}@{1}:{2}/{3}",
                           "postgresql:///{3}?host={1}&port={2}&user=leaf&password={0}"}) {
    const std::string url =
        fmt::format(fmt::runtime(form), sql_password, percent_encode(dir.path()), server.port(),
                    db.url().database);
    CHECK(Node(on_demand(url, {"segment.auto_create=true", "segment.default_step=10"}))
              .next_id("order") == next);
    next += 10;
  }
}

TEST_CASE("what another client leaves in a pooled session changes nothing", "[pg][direct]") {
  Database db;
  db.add_tag("order", 10);
  db.run(R"(CREATE SCHEMA other; CREATE TABLE other.leaf_alloc (LIKE leaf_alloc INCLUDING ALL);
      INSERT INTO other.leaf_alloc TABLE leaf_alloc;
      CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
        NEW.description = current_setting('synchronous_commit') || current_setting('statement_timeout');
        RETURN NEW; END$$;
      CREATE TRIGGER note BEFORE UPDATE ON leaf_alloc FOR EACH ROW EXECUTE FUNCTION note())");
  const TempDir dir;
  const std::uint16_t port = free_port();
  const Process pooler(
      pgbouncer_command(dir, "127.0.0.1", db.url().hosts.at(0).port, sql_password,
                        fmt::format("listen_port = {}\ndefault_pool_size = "
                                    "1\nserver_reset_query_always = 0\nserver_idle_timeout = 0",
                                    port)));
  const auto leave = [&](const std::string& statement) {
    return postgresql::Connection(must(postgresql::parse_database_url(db.url_text(port))))
        .send({statement})
        .status();
  };
  wait_until("PgBouncer answers", [&] { return static_cast<bool>(leave("SELECT 1")); });
  const StoreOptions options;
  const BackendPointer backend = must(open_database(db.url_text(port), options));
  const auto store = must(backend->open_counters())();
  for (const char* statement :
       {"SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY", "SET search_path = other, public",
        "SET ROLE pg_monitor", "SET SESSION AUTHORIZATION pg_monitor",
        "SET synchronous_commit = local", "SET statement_timeout = '1h'"}) {
    INFO(statement);
    must(leave(statement));
    const std::int64_t before = db.max_id("order");
    CHECK(reserve(*store, {"order", 10}));
    CHECK(db.max_id("order") == before + 10);
    CHECK(db.run("SELECT description FROM leaf_alloc").at(0).at(0) == "on0");
    must(leave("DISCARD ALL"));
  }

  must(leave("CREATE TEMP TABLE leaf_tag_option (LIKE leaf_tag_option INCLUDING ALL)"));
  const auto hidden = store->list();
  CHECK_THAT(hidden ? "" : hidden.error().detail, has("temporary table"));
}

TEST_CASE("TLS to PostgreSQL verifies as much as the URL asks", "[pg][direct]") {
  const TempDir dir;
  const std::string own = make_certificate(dir, "own", "other.example");
  const std::string other = make_certificate(dir, "other", "127.0.0.1");
  give_to_server_user(dir.path());
  SqlServer server({"--ssl=on", "--ssl_cert_file=" + own, "--ssl_key_file=" + dir / "own.key"});
  const Database db(server);
  const Args creates{"segment.auto_create=true"};
  CHECK(Node(on_demand(db.url_text() + "?sslmode=verify-ca&sslrootcert=" + own, creates))
            .next_id("order") == 1);
  for (const std::string& url :
       {db.url_text() + "?sslmode=verify-full&sslrootcert=" + own,
        db.url_text() + "?sslmode=verify-ca&sslrootcert=" + other,
        db.url_text() + "?sslmode=verify", Database().url_text() + "?sslmode=require"}) {
    const Finished refused = run_leafd({"--db", url});
    CHECK(refused.exit_code == 2);
    CHECK_THAT(refused.output, has("check the URL's parameters"));
  }
}

}  // namespace leafd::test
