#include "app/leaf_config.h"

#include "app/properties.h"
#include "support/catch.h"

namespace leafd::test {
namespace {

Result<app::Settings> from_leaf(const std::string& text) {
  const auto given = app::parse_leaf_config(text + "\nstate_dir=/state", "the test");
  return given ? app::make_settings(*given) : given.error();
}

const std::string jdbc_line = "leaf.jdbc.username=leaf\nleaf.jdbc.url=jdbc:mysql://db/ids?";

}  // namespace

TEST_CASE("properties are read as Java reads them") {
  const app::Properties expected{{"a", "1"}, {"b", "x=y:z"},   {"c d", "one, two"},
                                 {"e", ""},  {"f", "订😀\t\\"}, {"g", "#订单"}};
  CHECK(must(app::parse_properties(
            "\xEF\xBB\xBF# no \\\r\n ! nor\r\n\r\na=0\n  a = 1  \rb:x=y:z\r\n"
            "c\\ d one, \\\r\n   two\ne\nf=\\u8ba2\\ud83d\\ude00\\t\\\\\ng=#订单")) == expected);
  CHECK_THAT(app::parse_properties("a=1\nb=C:\\users").error().detail, has("line 2"));
}

TEST_CASE("a leaf.properties gives the database, and may hold our own keys") {
  const app::Settings settings = must(
      from_leaf("leaf.name=com.example\nleaf.segment.enable=TRUE\nleaf.snowflake.enable="
                "false\nsegment.wait_ms=7\n"
                "leaf.jdbc.url=jdbc\\:mysql\\://one:3307,two/"
                "ids?useUnicode=true&characterEncoding=utf8&serverTimezone=GMT%2B8&useSSL=false\n"
                "leaf.jdbc.username=leaf\nleaf.jdbc.password=p@ss:/%?#\n"));
  const auto& url = std::get<MysqlUrl>(settings.db);
  CHECK(url.hosts == std::vector<HostPort>{{"one", 3307}, {"two", 3306}});
  CHECK(url.password == "p@ss:/%?#");
  CHECK(url.database == "ids");
  CHECK(settings.segment.wait == 7ms);

  CHECK(must(from_leaf("leaf.segment.enable=false")).source == app::SegmentSource::off);
  CHECK_THAT(from_leaf("leaf.segment.enable=true").error().detail, has("leaf.jdbc.url"));
  CHECK_THAT(from_leaf(jdbc_line + "\nleaf.jdbc.pasword=hush").error().detail,
             has("pasword") && !has("hush"));
}

TEST_CASE("a slip in a leaf.properties is refused, and shows no password") {
  const std::string slip =
      GENERATE("\nleaf.jdbc.password=\nhush", "\nleaf.jdbc.url=jdbc:mysql://db/ids&password=hush",
               "useUnicode=true;useSSL=true", "\nleaf.segment.enable=ture");
  CHECK_THAT(from_leaf(jdbc_line + slip).error().detail, has("the test") && !has("hush"));
}

TEST_CASE("the database of a leaf.properties is the one that Leaf would reach") {
  const app::Settings settings = must(from_leaf(
      jdbc_line + "user=old&password=old\nleaf.jdbc.password=new\\ \nleaf.segment.enable=false"));
  CHECK(std::get<MysqlUrl>(settings.db).user == "leaf");
  CHECK(std::get<MysqlUrl>(settings.db).password == "new ");
}

TEST_CASE("a JDBC option that asks for TLS is honoured or refused") {
  const std::string option =
      GENERATE("useSSL=true", "requireSSL=TRUE", "sslMode=VERIFY_CA", "sslMode=REQUIRED",
               "useSSL=false&sslMode=VERIFY_IDENTITY", "verifyServerCertificate=true",
               "trustCertificateKeyStoreUrl=file:ca.jks", "enabledTLSProtocols=TLSv1.3");
  CHECK_THAT(from_leaf(jdbc_line + option).error().detail, has("db_ssl_ca"));
  CHECK(std::get<MysqlUrl>(must(from_leaf(jdbc_line + option + "\ndb_ssl_ca=ca.pem")).db).ssl_ca ==
        "ca.pem");
  CHECK_FALSE(from_leaf(jdbc_line + option + "&clientCertificateKeyStoreUrl=x\ndb_ssl_ca=ca.pem"));
}

}  // namespace leafd::test
