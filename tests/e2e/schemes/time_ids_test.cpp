#include <nlohmann/json.hpp>

#include "node/state.h"
#include "schemes/snowflake/layout.h"
#include "support/catch.h"
#include "support/site.h"

namespace leafd::test {

TEST_CASE("snowflake and uid IDs come in every format, and rise") {
  const std::string route = GENERATE(snowflake_route, uid_route);
  Node node;
  CHECK(HttpClient(node.port()).get(route, "HEAD").status == 200);
  CHECK(must(read_state(node.state_dir()))->entries("snowflake").empty());
  CHECK(must(read_state(node.state_dir()))->entries("uid").empty());

  const Response single = node.get(route);
  CHECK(single.headers.at("Cache-Control") == "no-store");
  CHECK(single.body == std::to_string(single.ids().at(0)));
  const std::vector<IdList> drawn = in_parallel(4, [&](int) {
    HttpClient client(node.port());
    IdList ids = single.ids();
    for (const char* count : {"1", "100000", "7", "30000"}) {
      const IdList more = client.get(route + "?count=" + count).ids();
      ids.insert(ids.end(), more.begin(), more.end());
    }
    return ids;
  });
  CHECK(std::ranges::all_of(drawn, rises));
  CHECK(count_duplicates(drawn) == 3);  // Each list begins with the single ID.
  CHECK(nlohmann::json::parse(node.get(route + "?count=2&format=json").body)["ids"].size() == 2);
  CHECK(node.get(route + "?count=0").problem() == "400 bad_request");

  const std::string scheme = route == uid_route ? "uid" : "snowflake";
  CHECK(node.metric("leafd_ids_issued_total{scheme=\"" + scheme + "\"}") == 3 + 4 * 130'008);
  CHECK(node.metric("leafd_scheme_up{scheme=\"" + scheme + "\"}") == 1);
}

TEST_CASE("a node resumes above what it borrowed") {
  Node node;
  IdList ids;
  for (const bool crashes : {false, true, true, false}) {
    for (int i = 0; i < 3; ++i) ids.push_back(node.get(uid_route + "?count=100000").ids().back());
    crashes ? node.kill() : static_cast<void>(node.stop());
    node.start();
    ids.push_back(node.get(uid_route).ids().at(0));
  }
  CHECK(rises(ids));
}

TEST_CASE("a snowflake ID is decoded by the node's layout") {
  const std::string rest =
      R"x("sequenceId":"123","timestamp":"1567733452211(2019-09-06 01:30:52.211)"})x";
  const std::string id = std::to_string(snowflake::leaf_layout.compose(
      {snowflake::leaf_layout.tick_at(1'567'733'452'211), 329, 123}));
  const std::string decode = "/decodeSnowflakeId?snowflakeId=";
  CHECK(Node().get(decode + id).body == R"({"workerId":"329",)" + rest);
  CHECK(Node().get(decode + "x").problem() == "400 bad_request");
  CHECK(Node(set({"snowflake.layout=js53"})).get(decode + id).problem() == "400 bad_request");

  const Node node(set({"snowflake.layout=datacenter", "snowflake.datacenter_id=4",
                       "snowflake.registry=static", "snowflake.worker_id=9"}));
  CHECK(node.get(decode + id).body == R"({"datacenterId":"10","workerId":"9",)" + rest);
  CHECK_THAT(node.get(decode + node.get(snowflake_route).body).body,
             has(R"("datacenterId":"4","workerId":"9")"));
}

TEST_CASE("UUIDs come in every format, and tokens limit each scheme") {
  const Node node(
      set({R"(auth.tokens=[{"token": "t", "schemes": ["uuid", "uid"], "tags": ["a"]}])"}));
  HttpClient client(node.port(), "Bearer t");
  CHECK(client.get("/api/uuid/get/v4").body.at(14) == '4');
  CHECK(client.get("/api/uuid/get/v7").body.size() == 36);
  CHECK(client.get("/api/uuid/get/v7?count=100000").body.size() == 3'700'000);
  const auto ids =
      nlohmann::json::parse(client.get("/api/uuid/get/v7?count=2&format=json").body)["ids"];
  CHECK(ids.at(0) < ids.at(1));
  CHECK(client.get("/api/uuid/get/v1").problem() == "404 not_found");
  CHECK(client.get("/api/uuid/get/v4?format=ranges").problem() == "400 bad_request");
  CHECK(client.get("/api/uid/get/a").status == 200);
  CHECK(client.get("/api/uid/get/b").status == 403);
  CHECK(client.get("/api/snowflake/get/a").status == 403);
}

TEST_CASE("settings that could make worker ids clash stop the start") {
  const Args settings =
      GENERATE(Args{"snowflake.registry=static"}, Args{"snowflake.worker_id=1"},
               Args{"zookeeper=127.0.0.1:1"}, Args{"snowflake.registry=zookeeper"},
               Args{"snowflake.datacenter_id=1"},
               Args{"snowflake.registry=static", "snowflake.worker_id=1024"},
               Args{"snowflake.layout=42/10/12@0"});
  const Finished start = run_leafd(set(settings));
  CHECK(start.exit_code == 2);
  CHECK_THAT(start.output, has("snowflake."));
}

TEST_CASE("a ceiling of another layout stops the start, until it is forgotten") {
  Node node;
  CHECK(node.get(snowflake_route).status == 200);
  CHECK(node.next_id("leaf-segment-test") == 1);
  const Args same_dir{"--state-dir", node.state_dir()};
  CHECK_THAT(run_leafd(same_dir + Args{"forget", "snowflake"}).output, has("stop it first"));
  node.stop();
  const Args other_layout = same_dir + set({"snowflake.layout=js53"});
  CHECK_THAT(run_leafd(other_layout).output, has("could clash") && has("leafd forget snowflake"));

  CHECK_THAT(run_leafd(same_dir + Args{"forget", "snow"}).output, has("the parts are marks,"));
  CHECK(run_leafd(same_dir + Args{"forget", "snowflake"}).exit_code == 0);
  Node(other_layout).stop();
  const StatePointer state = must(read_state(node.state_dir()));
  const guard::Marks marks(state, guard::Marks::scopes_in(*state).at(0));
  CHECK(marks.get(guard::Kind::tag, "leaf-segment-test").highest > 1);
}

TEST_CASE("a node without segments can be set up and checked on SQLite") {
  const TempDir dir;
  for (const std::string command : {"init-db", "doctor"}) {
    const Finished done =
        run_leafd({command, "--state-dir", dir / "new", "--set=segment.source=off"});
    CHECK(done.exit_code == 0);
    CHECK(std::filesystem::exists(dir / "new/leafd.sqlite"));
  }
}

TEST_CASE("leaf-load checks time-based IDs") {
  const std::string route =
      GENERATE(as<std::string>(), snowflake_route, "/api/uuid/get/v4", "/api/uuid/get/v7");
  const Node node;
  CHECK(run({leaf_load_path, "http://127.0.0.1:" + std::to_string(node.port()) + route, "--count",
             "3", "--rate", "200", "--duration", "0.5", "--max-errors", "0"})
            .exit_code == 0);
}

TEST_CASE("without its tables, the scheme is disabled until init-db", "[sql][pg]") {
  Database db;
  db.run("DROP TABLE leaf_worker, leaf_layout");
  const Node node({"--db", db.url_text()});
  const Response refusal = node.get(snowflake_route);
  CHECK(refusal.problem() == "404 disabled");
  CHECK_THAT(refusal.body, has("init-db"));
  CHECK(run_leafd({"init-db", "--db", db.url_text()}).exit_code == 0);
  node.wait_for_status(snowflake_route, 200);

  const Args other = set({"db=" + db.url_text(), "snowflake.layout=js53"});
  CHECK(Node(other).get(snowflake_route).problem() == "409 layout_mismatch");
  CHECK_THAT(run_leafd(other + Args{"doctor"}).output,
             has("FAIL  registry") && has("runs out on 2095-09-07"));
  CHECK(Node(set({"snowflake.registry=off"})).get(uid_route).problem() == "404 disabled");
}

TEST_CASE("a node that is cut off stops before its successor starts", "[sql][pg]") {
  const Args two_workers{"snowflake.layout=41/1/12@0", "snowflake.lease_ms=6000",
                         "segment.wait_ms=300", "db_timeout_seconds=1"};
  Site site(two_workers);
  const Node second(set(two_workers + Args{"db=" + site.db.url_text()}));
  const Node third(set(two_workers + Args{"db=" + site.db.url_text()}));
  site.node.wait_for_status(snowflake_route, 200);
  second.wait_for_status(snowflake_route, 200);
  CHECK(third.get(snowflake_route).status == 503);

  site.proxy.freeze(true);
  IdList ids;
  wait_until("the third node issues", [&] {
    const Response from_third = third.get(snowflake_route);
    const Response from_first = site.node.get(snowflake_route);
    if (from_first.status == 200) ids.push_back(from_first.ids().at(0));
    if (from_third.status != 200) return false;
    CHECK(from_first.problem() == "503 lease_lost");
    ids.push_back(from_third.ids().at(0));
    return true;
  });
  CHECK(rises(ids));
  site.proxy.freeze(false);
}

}  // namespace leafd::test
