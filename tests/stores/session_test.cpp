#include "stores/mysql/parts.h"

#include "support/catch.h"
#include "support/fault_proxy.h"
#include "support/sql_server.h"

namespace leafd::test {
namespace {

Result<Rows> cipher_with(const SqlServer& server, const std::string& ca) {
  SqlUrl url = server.url();
  url.ssl_ca = ca;
  return SqlSession(mysql::hosts_of(url)).run({"SHOW SESSION STATUS LIKE 'Ssl_cipher'"});
}

}  // namespace

TEST_CASE("a connection that died while idle costs no error", "[sql]") {
  Database db;
  SqlSession session(mysql::hosts_of(db.url()));
  db.run("KILL " + must(must(session.run({"SELECT CONNECTION_ID()"})).at(0).at(0)));
  CHECK(session.execute("DO 0"));
}

TEST_CASE("a frozen server times out, on a new connection and on an open one", "[sql]") {
  FaultProxy proxy(SqlServer::shared().port());
  SqlUrl url = SqlServer::shared().url();
  url.hosts.at(0).port = proxy.port();
  url.timeout = 1s;
  SqlSession session(mysql::hosts_of(url));
  if (GENERATE(false, true)) must(session.execute("DO 0"));

  proxy.freeze(true);
  CHECK(session.execute("DO 0").failed_with(ErrorCode::store_unavailable));
  proxy.freeze(false);
  wait_until("it answers again", [&] { return static_cast<bool>(session.execute("DO 0")); });
}

TEST_CASE("an error in a later statement is the error of the whole", "[sql]") {
  const Database db;
  CHECK(SqlSession(mysql::hosts_of(db.url()))
            .run({"SELECT 1", "DO 0", "SELECT * FROM missing"})
            .needs_operator());
}

TEST_CASE("a session is strict and commits, whatever the server's defaults", "[sql]") {
  SqlServer server({"--sql-mode=", "--autocommit=0"});
  Database db(server);
  db.add_tag("a", 1);
  CHECK(SqlSession(mysql::hosts_of(db.url()))
            .execute("UPDATE leaf_alloc SET step = 3000000000")
            .failed_with(ErrorCode::exhausted));
  CHECK(must(SqlSession(mysql::hosts_of(db.url())).run({"SELECT * FROM leaf_alloc"})).size() == 1);
}

TEST_CASE("a TLS handshake that breaks off is an outage, and no bad setting", "[sql]") {
  const TempDir dir;
  const std::string own = make_certificate(dir, "own", "127.0.0.1");
  const SqlServer server({"--ssl-cert=" + own, "--ssl-key=" + dir / "own.key"});
  FaultProxy proxy(server.port());
  SqlUrl url = server.url();
  url.hosts.at(0).port = proxy.port();
  url.ssl_ca = own;
  proxy.block_requests("\x16\x03\x01");  // The first bytes of a ClientHello.
  CHECK(SqlSession(mysql::hosts_of(url)).execute("DO 0").failed_with(ErrorCode::store_unavailable));
}

TEST_CASE("ssl-ca accepts only the right certificate for the right host", "[sql]") {
  const TempDir dir;
  const std::string own = make_certificate(dir, "own", "127.0.0.1");
  const std::string other = make_certificate(dir, "other", "other.example");

  const SqlServer good({"--ssl-cert=" + own, "--ssl-key=" + dir / "own.key"});
  CHECK_FALSE(must(must(cipher_with(good, own)).at(0).at(1)).empty());
  CHECK(cipher_with(good, other).needs_operator());
  CHECK(cipher_with(good, dir / "missing.pem").needs_operator());

  const SqlServer misnamed({"--ssl-cert=" + other, "--ssl-key=" + dir / "other.key"});
  CHECK(cipher_with(misnamed, other).needs_operator());

  const SqlServer plain({testing_mysql() ? "--tls-version=" : "--skip-ssl"});
  CHECK(cipher_with(plain, own).needs_operator());
}

}  // namespace leafd::test
