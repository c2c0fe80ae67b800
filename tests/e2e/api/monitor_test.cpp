#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/api.h"
#include "base/file.h"
#include "base/text.h"
#include "support/catch.h"
#include "support/identity.h"
#include "support/redis_server.h"
#include "support/site.h"

namespace leafd::test {
namespace {

nlohmann::json tags_of(const Node& node, const std::string& query = "") {
  return nlohmann::json::parse(node.get("/api/tags" + query).body);
}

}  // namespace

TEST_CASE("pages and metrics say what a tag has done") {
  const Node node(set({"segment.adaptive=false"}));
  CHECK(tags_of(node)["tags"][0]["active"].is_null());
  const std::int64_t step = tags_of(node)["tags"][0]["step"];
  node.draw("leaf-segment-test?count=" + std::to_string(step / 2));
  node.draw("missing");
  wait_until("the standby is there",
             [&] { return node.metric("leafd_reservation_seconds_count") == 2; });

  const nlohmann::json tag = tags_of(node)["tags"][0];
  CHECK(tag["active"]["left"] == step / 2);
  CHECK(tag["standby"]["first"] == std::to_string(step + 1));
  CHECK(tag["issued"] == step / 2);
  CHECK(tag["max_id"] == std::to_string(2 * step + 1));
  CHECK_THAT(node.get("/cache").body,
             has(fmt::format("<td>true</td><td>true</td><td>0</td><td>{}</td><td>{}</td>",
                             step / 2 + 1, step + 1)));
  CHECK_THAT(node.get("/db").body,
             has(fmt::format("test</td><td>{}</td><td>{}</td><td>2", 2 * step + 1, step)));
  CHECK(node.metric(R"(leafd_ids_issued_total{scheme="segment"})") == step * 0.5);
  CHECK(node.metric(R"(leafd_replies_total{status="404"})") == 1);
  CHECK(node.metric(R"(leafd_tag_buffered_ids{tag="leaf-segment-test"})") == step * 1.5);
  CHECK(node.get("/api/tags?limit=" + GENERATE(as<std::string>(), "0", "1001", "1&offset=-1"))
            .problem() == "400 bad_request");
}

TEST_CASE("tags sort over all pages, and a search is trimmed") {
  const Node node(set({"segment.auto_create=true"}));
  for (const char* tag : {"a", "b", "c"}) node.next_id(tag);
  must_run({leafd_path, "--state-dir", node.state_dir(), "tag", "add", "z", "--step", "7"});
  node.next_id("z");
  CHECK(tags_of(node, "?sort=step&limit=1")["tags"][0]["name"] == "z");
  CHECK(tags_of(node, "?sort=-name&offset=2&limit=1")["tags"][0]["name"] == "c");
  CHECK(tags_of(node, "?offset=9223372036854775807")["tags"].empty());
  CHECK(tags_of(node, "?search=+Z%20")["total"] == 1);
  CHECK(node.get("/api/tags?sort=size").problem() == "400 bad_request");
}

TEST_CASE("a tag whose last IDs are in the buffer says how many are left", "[sql][pg]") {
  Site site;
  site.db.run("INSERT INTO leaf_tag_option (biz_tag, id_limit) VALUES ('ticket', 100000)");
  site.db.add_tag("ticket", 100'000);
  site.node.wait_for_status(segment_route + "ticket?count=11000", 200);
  wait_until("the refill fails",
             [&] { return tags_of(site.node)["summary"]["with_problem"] == 1; });
  const nlohmann::json tag = tags_of(site.node)["summary"]["troubled"];
  CHECK_THAT(tag["problem"].get<std::string>(), has("only 89000 IDs are left"));
  CHECK(tag["failing"] == false);
}

TEST_CASE("only so many tags get series of their own") {
  const Node node(set({"segment.auto_create=true", "metrics.max_tags=2"}));
  for (const char* tag : {"a", "b", "c"}) node.next_id(tag);
  CHECK(node.metric(R"(leafd_tag_ids_issued_total{tag="b"})") == 1);
  CHECK_THAT(node.get("/metrics").body, !has(R"(tag="c")"));
  CHECK(node.metric("leafd_tags_without_series") == 1);
  CHECK(node.metric(R"(leafd_ids_issued_total{scheme="segment"})") == 3);
}

TEST_CASE("an outage and a rewind show in the metrics", "[sql][pg]") {
  Site site({"segment.refresh_seconds=1", "segment.wait_ms=200"});
  site.db.add_tag("order", 10);
  site.node.wait_for_status(segment_route + "order", 200);
  site.db.run("UPDATE leaf_alloc SET max_id = 1");
  site.node.wait_for_status(segment_route + "order?count=100", 200);
  const auto rewinds = [&] {
    return site.node.metric(R"(leafd_guard_events_total{kind="rewind"})");
  };
  wait_until("the lift is counted", [&] { return rewinds() > 0; });
  CHECK(rewinds() == 1);

  site.proxy.block_requests("leaf_alloc");
  CHECK(site.node.draw("order?count=100000").status == 503);
  wait_until("the store is down", [&] { return site.node.metric("leafd_store_up") == 0; });
  wait_until("a refill fails",
             [&] { return site.node.metric("leafd_reservation_failures_total") > 0; });
  CHECK(site.node.metric(R"(leafd_tag_errors_total{tag="order"})") > 0);
  CHECK(tags_of(site.node)["store_problem"].is_string());
  site.proxy.block_requests("");
}

TEST_CASE("a hostile tag stays text in the log, and in an UPDATE that works", "[sql][pg]") {
  const std::string format = GENERATE("text", "json");
  Site site({"segment.adaptive=false", "log.level=debug", "log.format=" + format});
  site.db.add_tag("other", 10);
  site.db.add_tag(hostile_tag, 10);
  for (int i = 0; i < 2; ++i)
    site.node.wait_for_status(segment_route + percent_encode(hostile_tag) + "?count=500", 200);

  const nlohmann::json tag = tags_of(site.node)["tags"][0];
  CHECK(tag["name"] == hostile_tag);
  CHECK(tag["update_time"].is_string());
  site.db.run(std::string(cut(tag["advice"].get<std::string>(), ';').first));
  CHECK(site.db.number("SELECT step FROM leaf_alloc WHERE biz_tag <> 'other'") >= 500);
  CHECK(site.db.number("SELECT step FROM leaf_alloc WHERE biz_tag = 'other'") == 10);
  site.node.draw(percent_encode(hostile_tag) + "?count=500");
  wait_until("the advice goes", [&] { return tags_of(site.node)["tags"][0]["advice"].is_null(); });

  site.node.stop();
  const std::string log = site.node.log();
  CHECK_THAT(log, has("forged") && !has("\nforged"));
  for (std::string_view rest = log; format == "json" && !rest.empty();
       rest = cut(rest, '\n').second) {
    CHECK(nlohmann::json::parse(cut(rest, '\n').first).at("message").is_string());
  }
}

TEST_CASE("metrics pass promtool, and the alert rules pass their tests", "[promtool]") {
  const Identity identity;
  const Node node(identity.flags() + set({"segment.auto_create=true"}));
  identity.curl(node, segment_route + percent_encode(hostile_tag));
  identity.curl(node, snowflake_route);
  const std::string metrics = identity.curl(node, "/metrics").output;
  CHECK_THAT(metrics, has("forged") && !has("\nforged"));
  const TempDir dir;
  must_run({"sh", "-c", R"(promtool check metrics <"$0")", dir.write("metrics", metrics)});
  must_run({"promtool", "test", "rules", SOURCE_DIR "/tests/e2e/config/alerts_test.yml"});

  const std::string rules = must(read_file(SOURCE_DIR "/config/alerts.yml"));
  for (std::size_t at = rules.find("leafd_"); at != rules.npos; at = rules.find("leafd_", at + 1)) {
    const std::string name = rules.substr(at, rules.find_first_of("{[ )\n", at) - at);
    CHECK_THAT(metrics, has('\n' + name) || has("# TYPE " + name + ' '));
  }
}

TEST_CASE("the OpenAPI file has every route, and each answers as it says") {
  const auto api = nlohmann::json::parse(must(read_file(SOURCE_DIR "/docs/openapi.json")));
  const std::vector<std::string> paths = api::Api::paths();
  CHECK(api.at("paths").size() == paths.size());

  const RedisServer redis;
  const TempDir dir;
  const Node node(redis.flags(
      {R"(auth.tokens=[{"token": "t"}])", "segment.auto_create=true",
       R"(serial.formats=[{"name": "leaf-segment-test", "store": "db", "keyed": true}])",
       fmt::format(R"(code.formats=[{{"name": "leaf-segment-test", "tag": "code", "length": 6,
                                     "key_file": "{}"}}])",
                   dir.write("key", std::string(32, 'k')))}));
  std::string query = "?snowflakeId=1&owner=o&ttl_ms=600000&code=123456";
  for (const std::string& path : paths) {
    INFO(path);
    const nlohmann::json& methods = api.at("paths").at(path);
    const bool has_get = methods.contains("get");
    const nlohmann::json& answers = methods.at(has_get ? "get" : "post").at("responses");
    const std::string target =
        path.ends_with('}') ? std::string(cut(path, '{').first) + "leaf-segment-test" : path;
    const std::string own_query = path.starts_with("/api/serial/get") ? "?key=k" : query;
    Response reply =
        HttpClient(node.port(), "Bearer t").get(target + own_query, has_get ? "GET" : "POST");
    REQUIRE(reply.status == 200);
    if (!has_get) query += "&token=" + nlohmann::json::parse(reply.body).value("token", "");
    nlohmann::json success = answers.at("200");
    if (success.contains("$ref"))
      success = api.at(nlohmann::json::json_pointer(success["$ref"].get<std::string>().substr(1)));
    CHECK(
        success.at("content").contains(std::string(cut(reply.headers["Content-Type"], ';').first)));
    CHECK(answers.contains("401") == (node.get(target).status == 401));
  }
  const auto listing =
      nlohmann::json::parse(HttpClient(node.port(), "Bearer t").get("/api/tags").body);
  const nlohmann::json& fields = api.at("components").at("schemas").at("Tag").at("properties");
  CHECK(fields.size() == listing["tags"][0].size());
  for (const auto& field : fields.items()) CHECK(listing["tags"][0].contains(field.key()));
}

}  // namespace leafd::test
