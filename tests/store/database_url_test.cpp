#include "store/database_url.h"

#include "support/catch.h"

namespace leafd::test {

TEST_CASE("a MySQL URL is read with its password as typed or encoded") {
  const auto url = std::get<MysqlUrl>(
      must(parse_database_url("mysql://me:p@s/s?:%25@[::1]:3307/ids?ssl-ca=/my%20ca.pem")));
  CHECK(url.password == "p@s/s?:%");
  CHECK(url.ssl_ca == "/my ca.pem");
  CHECK(describe(url) == "mysql://me@[::1]:3307/ids");
  CHECK(describe(std::get<MysqlUrl>(must(parse_database_url("mysql://me@a, b:1,a:3306/ids")))) ==
        "mysql://me@a:3306,b:1/ids");
}

TEST_CASE("a malformed URL is refused without being repeated") {
  const auto url = parse_database_url(
      GENERATE("postgres://me:hunter2@db/ids", "mysql://me:hunter2", "mysql://me:hunter2@db",
               "mysql://:hunter2@db/ids", "mysql://me:hunter2%@db/ids", "mysql://me@db:hunter2/ids",
               "mysql://me:hunter2@db/ids?useSSL=true", "mysql://me:hunter2@db/ids?ssl-ca="));
  REQUIRE(url.failed_with(ErrorCode::misconfigured));
  CHECK_THAT(url.error().detail, !has("hunter2"));
}

}  // namespace leafd::test
