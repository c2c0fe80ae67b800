#include "settings/settings.h"

#include "base/file.h"
#include "node/node.h"
#include "settings/sources.h"
#include "stores/mysql/url.h"
#include "support/catch.h"
#include "support/node.h"
#include "support/temp_dir.h"

namespace leafd::test {
namespace {

Result<Settings> settings_from(const std::string& content) {
  const TempDir dir;
  Result<std::vector<Assignment>> given = read_config_file(dir.write("c.json", content));
  if (!given) return given.error();
  given->push_back({"state_dir", "/state", "the test"});
  return make_settings(*given);
}

}  // namespace

TEST_CASE("a config file is read as people save it") {
  const Settings settings = must(settings_from(
      "\xEF\xBB\xBF// Réglages\r\n{ \"listen\": \" [::1]:9 \", /* 订单 */\r\n"
      "  \"segment\": {\"wait_ms\": 7, \"auto_create\": true}, \"log.level\": \"warn\" }\r\n"));
  CHECK(settings.listen == HostPort{"::1", 9});
  CHECK(settings.segment.wait == 7ms);
  CHECK(settings.segment.auto_create);
  CHECK(settings.log_level == spdlog::level::warn);
  CHECK(must(leafd::Node::open(settings))->db()->name() == "/state/leafd.sqlite");
}

TEST_CASE("words are read in any case, and whole numbers also with a fraction of zero") {
  const Settings settings = must(settings_from(R"({
      "log": {"level": "WARN"}, "snowflake": {"layout": "JS53"},
      "segment": {"wait_ms": 2500.0, "max_step": 2e6, "adaptive": "False"},
      "serial": {"formats": [{"name": "a", "period": "DAY", "width": 4.0}]}})"));
  CHECK(settings.log_level == spdlog::level::warn);
  CHECK(settings.segment.wait == 2500ms);
  CHECK(settings.segment.max_step == 2'000'000);
  CHECK_FALSE(settings.segment.adaptive);
  CHECK(settings.serial.formats.at("a").width == 4);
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
      {R"({"auth": {"tokens": [{"token": "hunter2", "schemes": ["uuids"]}]}})", "the schemes are"},
      {R"({"snowflake": {"name": "${LEAF_NAME:shop}"}})", "placeholder"},
      {R"({"snowflake": {"name": "@project.name@"}})", "placeholder"},
      {R"({"snowflake": {"name": "shop\u0000"}})", "control character"},
      {R"({"zookeeper": "zk/${STAGE}"})", "placeholder"},
      {R"({"zookeeper": "zk/apps//ids"})", "empty"},
  }));
  const Result<Settings> settings = settings_from(content);
  const Status opened = settings ? leafd::Node::open(*settings).status() : settings.error();
  REQUIRE(opened.failed_with(ErrorCode::bad_setting));
  CHECK_THAT(opened.error().detail, has(cause) && !has("hunter2"));
}

TEST_CASE("a config file that is too deep or too large exits 2, and states the limit") {
  const TempDir dir;
  std::string objects;
  for (int i = 0; i < 100'000; ++i) objects += R"({"a":)";
  objects += "1" + std::string(100'000, '}');
  const std::string arrays = std::string(100'000, '[') + std::string(100'000, ']');
  const std::string endless = dir / "endless.properties";
  std::filesystem::create_symlink("/dev/zero", endless);
  for (const auto& [file, limit] : std::vector<std::pair<std::string, std::string>>{
           {dir.write("arrays.json", R"({"db":)" + arrays + "}"), "32 levels"},
           {dir.write("objects.json", objects), "32 levels"},
           {"/dev/zero", "4096 KiB"},
           {endless, "4096 KiB"}}) {
    // The limit on processor time ends a build that would read until memory runs out.
    const Finished finished = run({"prlimit", "--cpu=5", "--core=0", leafd_path, "--config", file});
    CHECK(finished.exit_code == 2);
    CHECK_THAT(finished.output, has(file) && has(limit));
  }
}

TEST_CASE("a flag or a variable replaces a placeholder in a leaf.properties") {
  const TempDir dir;
  const Args command{"doctor", "--config",
                     dir.write("leaf.properties", "leaf.segment.enable=false\nlog.level=${LEVEL}")};
  CHECK_THAT(run_leafd(command).output, has("placeholder"));
  CHECK_THAT(run_leafd(command + set({"log.level=info"})).output, has("segment IDs are off"));
}

TEST_CASE("JSON that is too deep in a flag exits 2, and states the limit") {
  const std::string key = GENERATE("auth.tokens", "serial.formats", "stub.servers");
  const Finished finished =
      run_leafd(set({key + "=" + std::string(60'000, '[') + std::string(60'000, ']')}));
  CHECK(finished.exit_code == 2);
  CHECK_THAT(finished.output, has(key) && has("32 levels"));
}

TEST_CASE("a password file has a limit of size, and a state file has none") {
  const std::string key = GENERATE("db_password_file", "redis_password_file");
  const auto with_file = [&](const std::string& file) {
    return make_settings({{"state_dir", "/state", ""}, {key, file, ""}});
  };
  const TempDir dir;
  CHECK(with_file(dir.write("password", std::string(65'536, 'x'))));
  const Result<Settings> refused = with_file(dir.write("large", std::string(65'537, 'x')));
  REQUIRE_FALSE(refused);
  CHECK_THAT(refused.error().detail, has(key) && has("64 KiB"));
  CHECK(must(read_file(dir.write("marks", std::string(5'000'000, 'x')))).size() == 5'000'000);
}

TEST_CASE("ticket servers are a list, and take the password file unless they have their own") {
  const TempDir dir;
  const Settings settings = must(make_settings({
      {"state_dir", "/state", ""},
      {"segment.source", "stub", ""},
      {"db_password_file", dir.write("password", "from file\r\n"), ""},
      {"stub.servers",
       GENERATE("mysql://me:a,b@odd/ids, mysql://me@even/ids",
                R"(["mysql://me:a,b@odd/ids", "mysql://me@even/ids"])"),
       ""},
  }));
  REQUIRE(settings.stub_servers.size() == 2);
  const auto password_of = [&](const std::string& url) {
    return must(parse_mysql_url(url, settings.stores, /*keeps_own_password=*/true)).password;
  };
  CHECK(password_of(settings.stub_servers[0]) == "a,b");
  CHECK(password_of(settings.stub_servers[1]) == "from file");
}

TEST_CASE("the example config is valid, and the manual has every setting") {
  CHECK(settings_from(must(read_file(SOURCE_DIR "/config/leafd.json"))));
  const std::string manual = must(read_file(SOURCE_DIR "/docs/settings.md"));
  for (const std::string_view key : setting_keys()) {
    CAPTURE(key);
    CHECK(manual.find("| `" + std::string(key) + "` |") != std::string::npos);
  }
}

}  // namespace leafd::test
