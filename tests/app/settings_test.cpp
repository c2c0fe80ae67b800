#include "app/settings.h"

#include "app/setting_sources.h"
#include "base/file.h"
#include "support/catch.h"
#include "support/temp_dir.h"

namespace leafd::test {
namespace {

Result<app::Settings> settings_from(const std::string& content) {
  const TempDir dir;
  Result<std::vector<app::Assignment>> given = app::read_config_file(dir.write("c.json", content));
  if (!given) return given.error();
  given->push_back({"state_dir", "/state", "the test"});
  return app::make_settings(*given);
}

}  // namespace

TEST_CASE("a config file is read as people save it") {
  const app::Settings settings = must(settings_from(
      "\xEF\xBB\xBF// Réglages\r\n{ \"listen\": \" [::1]:9 \", /* 订单 */\r\n"
      "  \"segment\": {\"wait_ms\": 7, \"auto_create\": true}, \"log.level\": \"warn\" }\r\n"));
  CHECK(settings.listen == HostPort{"::1", 9});
  CHECK(settings.segment.wait == 7ms);
  CHECK(settings.segment.auto_create);
  CHECK(settings.log_level == spdlog::level::warn);
  CHECK(std::get<SqliteUrl>(settings.db).file == "/state/leafd.sqlite");
}

TEST_CASE("a bad config file is refused with its cause, and without its password") {
  const auto [content, cause] = GENERATE(table<std::string, std::string>({
      {R"({"segment": {"wait": 1}})", "segment.wait"},
      {R"({"segment": {"wait_ms": 0}})", "segment.wait_ms"},
      {R"({"segment": {"wait_ms": 1.5}})", "whole number"},
      {R"({"segment": {"auto_create": "yes"}})", "true or false"},
      {R"({"segment": {}, "segment": {}})", "twice"},
      {R"({"segment": {"source": "stub"}})", "mysql://"},
      {R"({"stub": {"servers": "mysql://me:hunter2@db/ids"}})", "segment.source=stub"},
      {R"({"listen": "mysql://me:hunter2@db/ids"})", "HOST:PORT"},
      {R"({"db_password_file": "/missing"})", "/missing"},
      {"{\n\"db\": \"mysql://me:hunter2@db/ids\n}", "line 2"},
      {R"({"db": "mysql://me@db/ids", "db_require_tls": true, "segment": {"source": "stub"},
           "stub": {"servers": "mysql://me@odd/ids?ssl-ca=ca.pem"}})",
       "db_ssl_ca"},
      {"[]", "object"},
  }));
  const Result<app::Settings> settings = settings_from(content);
  REQUIRE(settings.failed_with(ErrorCode::misconfigured));
  CHECK_THAT(settings.error().detail, has(cause) && !has("hunter2"));
}

TEST_CASE("ticket servers are a list, and take the password file unless they have their own") {
  const TempDir dir;
  const app::Settings settings = must(app::make_settings({
      {"state_dir", "/state", ""},
      {"segment.source", "stub", ""},
      {"db_password_file", dir.write("password", "from file\r\n"), ""},
      {"stub.servers",
       GENERATE("mysql://me:a,b@odd/ids, mysql://me@even/ids",
                R"(["mysql://me:a,b@odd/ids", "mysql://me@even/ids"])"),
       ""},
  }));
  REQUIRE(settings.stub_servers.size() == 2);
  CHECK(settings.stub_servers[0].password == "a,b");
  CHECK(settings.stub_servers[1].password == "from file");
}

TEST_CASE("the example config is valid, and the manual has every setting") {
  CHECK(settings_from(must(read_file(SOURCE_DIR "/config/leafd.json"))));
  const std::string manual = must(read_file(SOURCE_DIR "/docs/settings.md"));
  for (const std::string_view key : app::setting_keys()) {
    CAPTURE(key);
    CHECK(manual.find("| `" + std::string(key) + "` |") != std::string::npos);
  }
}

}  // namespace leafd::test
