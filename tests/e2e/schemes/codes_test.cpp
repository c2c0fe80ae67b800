#include <nlohmann/json.hpp>

#include "base/file.h"
#include "schemes/code/permutation.h"
#include "support/catch.h"
#include "support/fault_proxy.h"
#include "support/redis_server.h"
#include "support/restores.h"

namespace leafd::test {
namespace {

const std::string coupon_route = "/api/code/get/coupon";
const std::string coupon_key = "0123456789abcdef0123456789abcdef";

// The key file of the code `coupon`, which draws from the tag `order`.
class CouponKey {
 public:
  explicit CouponKey(const std::string& key = coupon_key) { write(key); }
  void write(const std::string& key) const { dir_.write("key", key); }

  Args flags(const std::string& fields = R"("length": 6)") const {
    return set(
        {fmt::format(R"(code.formats=[{{"name": "coupon", "tag": "order", "key_file": "{}", {}}}])",
                     dir_ / "key", fields)});
  }

 private:
  TempDir dir_;
};

Response decode_coupon(const Node& node, const std::string& code) {
  return node.get("/api/code/decode/coupon?code=" + code);
}

// Starts a node that should be refused, and returns what it said.
std::string refused_start(const Args& flags) {
  const Finished node = run_leafd(flags);
  CHECK(node.exit_code == 2);
  CHECK_THAT(node.output, !has(coupon_key));
  return node.output;
}

}  // namespace

TEST_CASE("a code is drawn like an ID, and decodes to it") {
  const CouponKey key(coupon_key + " \r\n");
  const Node node(
      key.flags(R"("length": 12, "alphabet": "base32", "prefix": "GIFT-", "check": true)") +
      set({"segment.auto_create=true"}));
  CHECK(node.get(coupon_route).body == "GIFT-975XA44AK31KY");
  const auto batch = nlohmann::json::parse(node.get(coupon_route + "?count=2&format=json").body);
  CHECK(batch["keep_seconds"] == 60);
  CHECK(decode_coupon(node, batch["ids"][1]).body == R"({"id":"3"})");
  CHECK(decode_coupon(node, "gift+975x-a44a-k3lky").body == R"({"id":"1"})");
  for (const char* slip : {"GIFT-975XA44AK31KZ", "GIFT-795XA44AK31KY", "", "%zz", "%ff"})
    CHECK(decode_coupon(node, slip).problem() == "400 bad_request");

  CHECK(node.get(coupon_route + "?format=ranges").problem() == "400 bad_request");
  CHECK(node.get(coupon_route + "?key=order-81").problem() == "400 bad_request");
  CHECK(node.get("/api/code/get/order").problem() == "404 unknown_tag");
  CHECK(node.draw("order?count=100000").problem() == "403 forbidden");
  CHECK(node.next_id("leaf-segment-test") == 1);
  CHECK(node.metric(R"(leafd_ids_issued_total{scheme="code"})") == 3);
  CHECK(Node().get(coupon_route).problem() == "404 disabled");
}

TEST_CASE("decoding needs a right of its own") {
  const CouponKey key;
  const Node node(key.flags() + set({"segment.auto_create=true",
                                     R"(auth.tokens=[{"token": "shop", "schemes": ["code"]},
                                        {"token": "context", "schemes": ["code-decode"]}])"}));
  HttpClient shop(node.port(), "Bearer shop");
  HttpClient context(node.port(), "Bearer context");
  const std::string decode = "/api/code/decode/coupon?code=" + shop.get(coupon_route).body;
  CHECK_THAT(shop.get(decode).body, has("forbidden") && has("code-decode"));
  CHECK(context.get(decode).body == R"({"id":"1"})");
  CHECK(context.get(coupon_route).problem() == "403 forbidden");
}

TEST_CASE("a weak code is refused at the start") {
  const CouponKey key;
  CHECK_THAT(refused_start(key.flags(R"("length": 5)")), has("a million"));
  CHECK_THAT(refused_start(key.flags(R"("length": 3, "alphabet": "base32")")), has("a million"));
  CHECK_THAT(refused_start(key.flags(R"("check": true)")), has("needs a length"));
  CHECK_THAT(refused_start(CouponKey("hunter2hunter2").flags()), !has("hunter2"));
  CHECK_THAT(refused_start(key.flags(
                 R"("length": 6}, {"name": "b", "tag": "order", "key_file": "k", "length": 7)")),
             has("two formats"));
  key.write("hunter2hunter2" + std::string(40, ' '));
  CHECK_THAT(refused_start(key.flags()), has("too short") && !has("hunter2"));
}

TEST_CASE("a clock floor applies to a code only if its IDs fit") {
  const CouponKey key;
  const Node passed_over(key.flags() +
                         set({"segment.auto_create=true", "segment.clock_floor=true"}));
  CHECK(passed_over.get(coupon_route).body == "013130");

  const TempDir state;
  const Args in_state{"--state-dir", state.path()};
  must_run(Args{leafd_path, "init-db"} + in_state);
  must_run(Args{leafd_path, "tag", "add", "order", "--clock-floor", "true"} + in_state);
  CHECK_THAT(refused_start(key.flags() + in_state), has("clock floor") && has("do not fit"));
  const Node roomy(key.flags(R"("length": 16)") +
                   set({"db=sqlite:" + state / "leafd.sqlite", "segment.wait_ms=30000"}));
  const std::string id =
      nlohmann::json::parse(decode_coupon(roomy, roomy.get(coupon_route).body).body)["id"];
  CHECK(id.size() == 14);
}

TEST_CASE("two nodes draw a whole domain with no repeat", "[sql]") {
  Database db;
  const std::int64_t used = are_programs_sanitized() ? 800'000 : 0;
  db.add_tag("order", 10'000, used == 0 ? GENERATE(0, 1) : used + 1);
  const CouponKey key;
  const Args flags = key.flags() + set({"db=" + db.url_text(), "segment.wait_ms=30000",
                                        "segment.refresh_seconds=1"});
  const std::array<Node, 2> nodes{Node(flags), Node(flags)};
  std::array<IdList, 2> first_codes;  // So that neither node can use up the domain alone.
  for (int i = 0; i < 2; ++i) first_codes.at(i) = nodes.at(i).get(coupon_route).ids();
  const std::vector<IdList> drawn = in_parallel(2, [&](int i) {
    HttpClient client(nodes.at(i).port());
    IdList codes = first_codes.at(i);
    for (int count = 10'000; count > 0;) {
      const Response reply = client.get(fmt::format("{}?count={}", coupon_route, count));
      if (reply.status == 409) count /= 10;
      if (reply.status != 409) std::ranges::copy(reply.ids(), std::back_inserter(codes));
    }
    return codes;
  });
  CHECK(drawn[0].size() + drawn[1].size() == static_cast<std::size_t>(1'000'000 - used));
  CHECK(count_duplicates(drawn) == 0);

  // Each node issues its IDs in rising order, so its codes must decode in that order.
  const code::Permutation permutation({"order", "", 6, code::Alphabet::digits, "", false},
                                      coupon_key);
  for (const IdList& codes : drawn) {
    IdList ids;
    for (const std::int64_t code : codes)
      ids.push_back(static_cast<std::int64_t>(permutation.backward(code)) + 1);
    REQUIRE((!ids.empty() && rises(ids)));
    CHECK(decode_coupon(nodes[0], fmt::format("{:06}", codes.back())).body ==
          fmt::format(R"({{"id":"{}"}})", ids.back()));
  }
  CHECK_THAT(nodes[0].get(coupon_route).body, has("exhausted") && has("longer format"));
  wait_until("no headroom is left",
             [&] { return nodes[0].metric(R"(leafd_tag_headroom_ids{tag="order"})") == 0; });
}

TEST_CASE("a node with another key or format is refused", "[sql][pg]") {
  Database db;
  db.add_tag("order", 100);
  const CouponKey key;
  const CouponKey other_key("another key, which is long enough too");
  const Args on_db = set({"db=" + db.url_text(), "segment.refresh_seconds=1"});
  Node node(key.flags() + on_db);
  CHECK(node.get(coupon_route).body == "013130");
  CHECK_THAT(must(db.run("SELECT fingerprint FROM leaf_code").at(0).at(0)),
             has("length=6") && !has(coupon_key));
  CHECK_THAT(must(read_file(node.state_dir() + "/state")), !has(coupon_key));
  CHECK_THAT(run_leafd(Args{"doctor"} + key.flags() + on_db).output,
             has("the recorded ones") && has("no room for its safety gap"));

  CHECK_THAT(refused_start(other_key.flags() + on_db), has("another key or format"));
  CHECK_THAT(refused_start(key.flags(R"("length": 7)") + on_db),
             has("length=6") && has("length=7"));
  CHECK(run_leafd(Args{"doctor"} + other_key.flags() + on_db).exit_code == 1);

  SECTION("a running node puts a lost record back") {
    db.run("DELETE FROM leaf_code");
    wait_until("it is back", [&] { return db.number("SELECT COUNT(*) FROM leaf_code") == 1; });
    CHECK_THAT(refused_start(other_key.flags() + on_db), has("another key or format"));
  }
  SECTION("its own state refuses it when the database has forgotten") {
    node.stop();
    db.run("DELETE FROM leaf_code");
    CHECK_THAT(refused_start(other_key.flags() + on_db + Args{"--state-dir", node.state_dir()}),
               has("the state directory"));
  }
  SECTION("a running node stops if another key has been recorded") {
    db.run("UPDATE leaf_code SET fingerprint = 'other'");
    node.wait_for_status(coupon_route, 409);
    CHECK(decode_coupon(node, "013130").problem() == "409 layout_mismatch");
  }
  SECTION("a node that starts in an outage issues nothing until it has compared") {
    FaultProxy proxy(db.url().hosts.at(0).port);
    proxy.freeze(true);
    const Node late(other_key.flags() +
                    set({"db=" + db.url_text(proxy.port()), "db_timeout_seconds=1"}));
    CHECK(late.get(coupon_route).problem() == "503 store_unavailable");
    proxy.freeze(false);
    wait_until("it has compared",
               [&] { return late.get(coupon_route).problem() == "409 layout_mismatch"; });
  }
}

TEST_CASE("a code's format binds from its first code", "[sql][pg]") {
  Database db;
  const CouponKey key;
  const Args on_db = set({"db=" + db.url_text()});
  Node mistyped(key.flags(R"("length": 7)") + on_db);
  CHECK(mistyped.get(coupon_route).problem() == "404 unknown_tag");
  CHECK(decode_coupon(mistyped, "0000000").status == 200);
  mistyped.stop();

  db.add_tag("order", 100);
  const Node stale(key.flags(R"("length": 8)") + on_db);
  const Node corrected(key.flags() + on_db + Args{"--state-dir", mistyped.state_dir()});
  CHECK(corrected.get(coupon_route).body == "013130");
  CHECK(decode_coupon(stale, "00013130").problem() == "409 layout_mismatch");
  CHECK(stale.get(coupon_route).problem() == "409 layout_mismatch");
  CHECK_THAT(refused_start(key.flags(R"("length": 7)") + on_db), has("another key or format"));
}

TEST_CASE("of two nodes with different keys that draw at once, one issues codes", "[sql][pg]") {
  Database db;
  db.add_tag("order", 100);
  const Args on_db = set({"db=" + db.url_text()});
  const CouponKey key;
  const CouponKey other_key("another key, which is long enough too");
  const std::array<Node, 2> nodes{Node(key.flags() + on_db), Node(other_key.flags() + on_db)};
  std::array<std::vector<HttpClient>, 2> callers{ask_at_once(nodes[0].port(), 5, coupon_route),
                                                 ask_at_once(nodes[1].port(), 5, coupon_route)};
  std::multiset<int> served;
  for (std::vector<HttpClient>& of_node : callers) {
    served.insert(static_cast<int>(std::ranges::count_if(
        of_node, [](HttpClient& caller) { return caller.read().status == 200; })));
  }
  CHECK(served == std::multiset{0, 5});
}

TEST_CASE("tag set stores only what it was given, and not a code's domain", "[sql][pg]") {
  Database db;
  db.add_tag("order", 100);
  const CouponKey key;
  const auto set_tag = [&](const Args& flags) {
    REQUIRE(run_on(db, Args{"tag", "set", "order"} + flags + key.flags()).exit_code == 0);
    return db.run("SELECT id_limit FROM leaf_tag_option").at(0).at(0);
  };
  CHECK(set_tag({"--max-step", "1000"}) == std::nullopt);
  CHECK(set_tag({"--id-limit", "5000000"}) == "5000000");
  CHECK(set_tag({"--safety-gap", "10"}) == "5000000");
}

TEST_CASE("a limited token sees no other name in any page or error", "[sql]") {
  Database db;
  for (const char* tag : {"order", "mine", "Mine-Secret"}) db.add_tag(tag, 100);
  const CouponKey key;
  const Node node(key.flags() + set({"db=" + db.url_text(), "segment.refresh_seconds=1",
                                     R"(auth.tokens=[{"token": "admin"},
                                        {"token": "team", "tag_prefixes": ["mine"]},
                                        {"token": "shop", "tags": ["coupon"]}])"}));
  HttpClient admin(node.port(), "Bearer admin");
  HttpClient team(node.port(), "Bearer team");
  REQUIRE(admin.get(coupon_route).status == 200);
  db.run("UPDATE leaf_code SET fingerprint = 'other'");
  wait_until("the code is refused", [&] { return admin.get(coupon_route).status == 409; });
  CHECK_THAT(admin.get("/api/tags").body, has(R"(codes of tag \"order\")"));

  for (const char* path : {"/api/tags", "/db", "/cache", "/metrics", "/readyz", "/api/marks"})
    CHECK_THAT(team.get(path).body, !has("order\\") && !has("coupon") && !has("Secret"));
  CHECK_THAT(team.get("/api/tags").body, has("another key or format"));
  CHECK_THAT(admin.get(segment_route + "mine-secret").body, has("Mine-Secret"));
  CHECK_THAT(team.get(segment_route + "mine-secret").body, has("mine-secret") && !has("Secret"));
  HttpClient shop(node.port(), "Bearer shop");
  for (const std::string& target : Args{coupon_route, "/api/code/decode/coupon?code=013130"})
    CHECK_THAT(shop.get(target).body, has("layout_mismatch") && !has("order"));
}

TEST_CASE("a safety gap that would use up the domain is not skipped", "[sql][pg]") {
  Database db;
  db.add_tag("order", 100);
  const CouponKey key;
  const Node node(key.flags() + on_demand(db.url_text()));
  const IdList before = node.get(coupon_route + "?count=100").ids();
  db.run("UPDATE leaf_alloc SET max_id = 1");
  CHECK(count_duplicates({before, node.get(coupon_route + "?count=100").ids()}) == 0);
  CHECK(db.max_id("order") < 1000);
}

TEST_CASE("the fingerprint of a code is kept in Redis if its counter is", "[redis]") {
  const RedisServer redis(RedisServer::synced);
  const Args flags = redis.flags({"segment.source=redis", "segment.auto_create=true"});
  const CouponKey key;
  CHECK(Node(key.flags() + flags).get(coupon_route).body == "013130");
  CHECK_THAT(refused_start(key.flags(R"("length": 7)") + flags), has("another key or format"));
}

}  // namespace leafd::test
