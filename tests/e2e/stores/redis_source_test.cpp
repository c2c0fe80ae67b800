#include <fmt/core.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "support/catch.h"
#include "support/redis_server.h"
#include "support/restores.h"
#include "support/site.h"

namespace leafd::test {
namespace {

Args as_source(const RedisServer& redis, const Args& settings = {}) {
  return redis.flags(Args{"segment.source=redis", "segment.adaptive=false"} + settings);
}

int tag_command(const Args& flags, const Args& words) {
  return run_leafd(flags + Args{"tag"} + words).exit_code;
}

}  // namespace

TEST_CASE("a Redis that may lose counters is refused, unless that is accepted by name", "[redis]") {
  const bool evicts = GENERATE(false, true);
  const RedisServer redis(evicts ? RedisServer::synced + Args{"--maxmemory-policy", "allkeys-lru"}
                                 : Args{"--appendonly", "yes"});
  const std::string opt_in = evicts ? "redis_allow_eviction" : "redis_allow_unsynced";
  const Finished refusal = run_leafd(as_source(redis));
  CHECK(refusal.exit_code == 2);
  CHECK_THAT(refusal.output, has(opt_in));
  CHECK_THAT(run_leafd(as_source(redis) + Args{"doctor"}).output, has("FAIL") && has(opt_in));
  CHECK(Node(as_source(redis, {opt_in + "=true", "segment.auto_create=true"})).next_id("a") == 1);
}

TEST_CASE("a Redis that stops syncing stops being drawn from", "[redis]") {
  const RedisServer redis(RedisServer::synced);
  const Node node(as_source(
      redis, {"segment.auto_create=true", "segment.strict_order=true", "segment.wait_ms=300"}));
  node.wait_for_status(segment_route + "a", 200);
  redis.cli("CONFIG SET appendfsync everysec");
  node.wait_for_status(segment_route + "a", 503);
  redis.cli("CONFIG SET appendfsync always");
  node.wait_for_status(segment_route + "a", 200);
}

TEST_CASE("an INCR key above 2^53 is adopted, and shared exactly to its end", "[redis]") {
  const RedisServer redis(RedisServer::synced);
  const Args flags = as_source(redis, {"segment.strict_order=true"});
  const Args adopt{"add", "order", "--redis-key", "order:id"};
  CHECK(tag_command(flags, adopt) == 1);
  redis.cli("SET order:id 9007199254740993 EX 1000");
  CHECK(tag_command(flags, adopt) == 1);
  redis.cli("PERSIST order:id");
  REQUIRE(tag_command(flags, adopt) == 0);

  const Node node(flags);
  CHECK(node.next_id("order") == 9'007'199'254'740'994);
  CHECK(redis.cli("INCR order:id") == "9007199254740995");
  CHECK(node.draw("order?count=2").ids() == ids_from(9'007'199'254'740'996, 2));
  redis.cli("SET order:id 9223372036854775805");
  CHECK(node.next_id("order") == int64_max - 1);
  CHECK(node.draw("order").problem() == "409 exhausted");
  CHECK(node.get(snowflake_route).problem() == "404 disabled");
}

TEST_CASE("a counter that has vanished does not start over", "[redis]") {
  const RedisServer redis(RedisServer::synced);
  const Args flags = as_source(redis, {"segment.auto_create=true"});
  REQUIRE(tag_command(flags, {"add", "order", "--step", "10", "--id-limit", "900000000"}) == 0);
  const Node node(flags);
  CHECK(node.next_id("order") == 1);
  wait_until("the standby is reserved",
             [&] { return redis.cli("GET leafd:counter:order") == "20"; });

  redis.cli("DEL leafd:counter:order");
  CHECK(Node(flags).draw("order").problem() == "409 bad_tag_row");
  CHECK(tag_command(flags, {"add", "order"}) == 1);
  REQUIRE(tag_command(flags, {"set", "order", "--max-id", "5000"}) == 0);
  CHECK(Node(flags).next_id("order") == 5000);

  redis.cli("FLUSHALL");
  node.wait_for_log("has lost tag");
  node.wait_for_status(segment_route + "order?count=100", 200);
  CHECK(node.next_id("order") > 10'000'000);
}

TEST_CASE("a crash of Redis costs the safety gap only if it may have lost writes", "[redis]") {
  const bool is_synced = GENERATE(true, false);
  RedisServer redis(is_synced ? RedisServer::synced : Args());
  const Args flags = as_source(redis, {"redis_allow_unsynced=true", "segment.strict_order=true",
                                       "segment.refresh_seconds=600", "segment.wait_ms=30000"});
  REQUIRE(tag_command(flags, {"add", "order"}) == 0);
  const Node first(flags);
  const Node second(flags);
  CHECK(first.next_id("order") == 1);
  redis.cli("SAVE");
  CHECK(second.next_id("order") == 2);
  redis.crash_and_restart();
  // The first node's mark agrees with the snapshot, so only the restart can warn it.
  const std::int64_t id = first.next_id("order");
  if (is_synced) {
    CHECK(id == 3);
  } else {
    CHECK_THAT(id, is_one_gap_above(2, 1));
  }
}

TEST_CASE("a slow load after a clean restart is no loss", "[redis]") {
  RedisServer redis(RedisServer::synced);
  const Args flags = as_source(redis, {"segment.strict_order=true", "segment.auto_create=true"});
  const Node node(flags);
  CHECK(node.next_id("order") == 1);
  redis.cli(R"(EVAL "for i = 1, 5000 do redis.call('SET', i, i) end" 0)");
  redis.cli("BGREWRITEAOF");
  wait_until("the log is rewritten", [&] {
    return redis.cli("INFO persistence").find("aof_rewrite_in_progress:0") != std::string::npos;
  });
  redis.process().kill();
  Response reply;
  std::jthread caller([&] {
    wait_until("there is an ID", [&] { return (reply = node.draw("order")).status == 200; });
  });
  redis.start({"--key-load-delay", "100", "--loading-process-events-interval-bytes", "1024"});
  caller.join();
  CHECK(reply.ids().at(0) < 1000);
}

TEST_CASE("a promoted replica costs the safety gap, however it is promoted", "[redis]") {
  const bool is_restarted = GENERATE(true, false);
  const RedisServer primary(RedisServer::synced + Args{"--repl-diskless-sync-delay", "0"});
  RedisServer replica(RedisServer::synced);
  const Args strict{"segment.strict_order=true", "segment.auto_create=true"};
  replica.cli(fmt::format("REPLICAOF 127.0.0.1 {}", primary.port()));
  wait_until("the replica keeps a log", [&] {
    const std::string info = replica.cli("INFO");
    return info.find("master_link_status:up") != info.npos &&
           info.find("aof_rewrite_in_progress:0") != info.npos;
  });
  const TempDir state;
  const auto next_id_on = [&](const RedisServer& server) {
    const Node node(as_source(server, strict + Args{"state_dir=" + state.path()}));
    node.wait_for_status(segment_route + "order", 200);
    return node.next_id("order");
  };
  CHECK(next_id_on(primary) == 2);
  wait_until("it has arrived", [&] {
    return replica.cli("HGET leafd:history tick") == primary.cli("HGET leafd:history tick");
  });
  CHECK_THAT(run_leafd(as_source(replica) + Args{"doctor"}).output, has("it is a replica"));
  is_restarted ? replica.crash_and_restart() : static_cast<void>(replica.cli("REPLICAOF NO ONE"));
  CHECK(next_id_on(replica) > 10'000'000);
}

TEST_CASE("a hostile tag stays text in Redis, and in advice that works", "[redis]") {
  const RedisServer redis(RedisServer::synced);
  REQUIRE(tag_command(as_source(redis), {"add", hostile_tag, "--step", "10"}) == 0);
  const Node node(as_source(redis));
  redis.cli("SCRIPT FLUSH");
  for (int i = 0; i < 2; ++i) node.next_id(percent_encode(hostile_tag) + "?count=500");
  const auto tag = [&] { return nlohmann::json::parse(node.get("/api/tags").body)["tags"][0]; };
  CHECK(tag()["name"] == hostile_tag);
  CHECK(redis.cli(tag()["advice"]) == "0");  // No new field.
  node.next_id(percent_encode(hostile_tag) + "?count=500");
  wait_until("the step is followed", [&] { return tag()["step"] >= 500; });
}

TEST_CASE("Redis's password is used, and never shown", "[redis]") {
  const RedisServer redis(RedisServer::synced + Args{"--requirepass", sql_password});
  const auto with = [&](const std::string& login) {
    return set({"segment.source=redis", "segment.auto_create=true",
                fmt::format("redis=redis://{}127.0.0.1:{}/3", login, redis.port())});
  };
  CHECK(Node(with(":" + percent_encode(sql_password) + "@")).next_id("a") == 1);
  const TempDir dir;
  const std::string file = dir.write("password", std::string(sql_password) + "\r\n");
  CHECK(Node(with("default@") + set({"redis_password_file=" + file})).next_id("b") == 1);
  for (const char* login : {"", ":hunter2@", "hunter2@", ":hunter2%@"}) {
    const Finished start = run_leafd(with(login));
    CHECK(start.exit_code == 2);
    CHECK_THAT(start.output, !has("hunter2"));
  }
}

TEST_CASE("a frozen Redis fails its own routes, and leaves segments alone", "[redis]") {
  RedisServer redis;
  Site site(
      Args{"redis=redis://127.0.0.1:" + std::to_string(redis.port()), "redis_timeout_ms=300"});
  site.db.add_tag("order", 10);
  site.node.wait_for_status(segment_route + "order", 200);
  site.node.wait_for_status(serial_route, 200);

  redis.process().signal(SIGSTOP);
  // Were each to wait for a timeout of its own, the last would outlast the test's patience.
  std::vector<HttpClient> callers = ask_at_once(site.node.port(), 500, serial_route);
  CHECK(site.node.draw("order?count=5000").ids().size() == 5000);
  CHECK(site.node.get("/readyz").status == 200);
  for (HttpClient& caller : callers) REQUIRE(caller.read().problem() == "503 store_unavailable");
  CHECK(site.node.post("/api/lock/acquire/a?owner=o&ttl_ms=1&wait_ms=600000").status == 503);
  CHECK(site.node.metric(R"(leafd_scheme_up{scheme="lock"})") == 0);

  redis.process().signal(SIGCONT);
  site.node.wait_for_status(serial_route, 200);
}

TEST_CASE("without Redis, its routes are disabled") {
  const Node node;
  CHECK(node.get(serial_route).problem() == "404 disabled");
  CHECK(node.post("/api/lock/acquire/a?owner=o&ttl_ms=1").problem() == "404 disabled");
  CHECK(run_leafd(set({"segment.source=redis"})).exit_code == 2);
}

}  // namespace leafd::test
