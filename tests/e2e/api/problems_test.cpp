// Whatever callers are refused shows in /api/status, in the metrics and in the dashboard's banner.

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "support/browser.h"
#include "support/catch.h"
#include "support/fake_clock.h"
#include "support/redis_server.h"
#include "support/shop.h"
#include "support/site.h"

namespace leafd::test {
namespace {

const std::string operator_token = "Bearer all-rights";

nlohmann::json json_at(const Node& node, const std::string& target,
                       const std::string& token = operator_token) {
  return nlohmann::json::parse(HttpClient(node.port(), token).get(target).body);
}

// Each as "scheme name code".
std::set<std::string> problems_of(const Node& node, const std::string& token = operator_token) {
  std::set<std::string> problems;
  const nlohmann::json status = json_at(node, "/api/status", token);
  for (const nlohmann::json& problem : status.at("problems")) {
    problems.insert(fmt::format("{} {} {}", problem.value("scheme", "?"),
                                problem.value("name", "?"), problem.value("code", "?")));
  }
  return problems;
}

void wait_for_problem(const Node& node, const std::string& problem) {
  wait_until("the status has " + problem, [&] { return problems_of(node).contains(problem); });
}

nlohmann::json counter_row(const Node& node, const std::string& name) {
  const nlohmann::json listing = json_at(node, "/api/tags");
  for (const nlohmann::json& row : listing.at("counters")) {
    if (row.at("name") == name) return row;
  }
  return {};
}

// An operator who looks at one node in every way that there is.
class Watcher {
 public:
  explicit Watcher(bool has_browser) {
    if (has_browser) browser_.emplace("about:blank");
  }

  void turn_to(const Node& node) {
    node_ = &node;
    if (!browser_) return;
    browser_->call("Page.navigate",
                   fmt::format(R"({{"url": "http://me:all-rights@127.0.0.1:{}/"}})", node.port()));
  }

  Response ask(const std::string& target, const std::string& token = operator_token) const {
    return HttpClient(node_->port(), token).get(target, "POST");
  }

  // Asks for `target` until it is refused with `code`, and finds that everywhere.
  void sees(const std::string& code, const std::string& target,
            const std::string& token = operator_token) {
    CAPTURE(code, target);
    const std::vector<std::string_view> path = split(cut(target, '?').first, '/');
    scheme_ = path.at(2);
    name_ = path.at(4);
    code_ = code;
    Response reply;
    wait_until(target + " gives " + code, [&] {
      return (reply = ask(target, token)).status != 200 && reply.problem().ends_with(code);
    });
    CHECK(is_listed());
    const std::string labels = fmt::format(R"({{scheme="{}",code="{}"}} )", scheme_, code);
    CHECK_THAT(ask("/metrics").body,
               has("\nleafd_refusals_total" + labels) && has("\nleafd_problems" + labels));
    if (browser_) wait_until("the banner has " + code, [&] { return is_in_banner(); });
    seen_.insert(code);
  }

  // Asks for `target` until it is served, and finds that the last problem has gone.
  Response sees_it_clear(const std::string& target) {
    CAPTURE(code_, target);
    Response reply;
    wait_until(target + " is served", [&] { return (reply = ask(target)).status == 200; });
    wait_until(code_ + " leaves the status", [&] { return !is_listed(); });
    if (browser_) wait_until(code_ + " leaves the banner", [&] { return !is_in_banner(); });
    return reply;
  }

  const std::set<std::string>& seen() const { return seen_; }

 private:
  bool is_listed() const {
    return problems_of(*node_).contains(fmt::format("{} {} {}", scheme_, name_, code_));
  }
  bool is_in_banner() {
    const std::string banner = browser_->text("#alarm");
    return banner.find(code_) != banner.npos && banner.find(name_) != banner.npos;
  }

  std::optional<Browser> browser_;
  const Node* node_ = nullptr;
  std::string scheme_, name_, code_;
  std::set<std::string> seen_;
};

const Args two_tokens =
    set({R"(auth.tokens=[{"token": "all-rights"}, {"token": "one-tag", "tags": ["idle"]}])"});
const std::string order_route = segment_route + "order";
const std::string gift_route = "/api/code/get/coupon";

void provoke_mistakes_of_callers(Watcher& watcher) {
  watcher.sees("bad_request", order_route + "?count=0");
  watcher.sees_it_clear(order_route);
  watcher.sees("unauthorized", order_route, "Bearer wrong");
  watcher.sees_it_clear(order_route);
  watcher.sees("forbidden", order_route, "Bearer one-tag");
  watcher.sees_it_clear(order_route);
  watcher.sees("not_found", "/api/segment/fetch/order");
  watcher.sees_it_clear(order_route);

  const std::string acquire = "/api/lock/acquire/stock?ttl_ms=600000&owner=";
  const std::string release = "/api/lock/release/stock?token=";
  const std::string token =
      nlohmann::json::parse(watcher.sees_it_clear(acquire + "first").body).at("token");
  watcher.sees("lock_held", acquire + "second");
  watcher.sees_it_clear(release + token);
  watcher.sees("not_holder", "/api/lock/renew/stock?ttl_ms=1000&token=" + token);
  watcher.sees_it_clear(acquire + "second");
}

void provoke_faults_of_rows(Watcher& watcher, Database& db) {
  const std::string many = order_route + "?count=100000";
  db.run("UPDATE leaf_alloc SET step = 0 WHERE biz_tag = 'order'");
  watcher.sees("bad_tag_row", many);
  db.run("UPDATE leaf_alloc SET step = 1000 WHERE biz_tag = 'order'");
  watcher.sees_it_clear(many);

  db.run("INSERT INTO leaf_tag_option (biz_tag, id_limit) VALUES ('order', 5)");
  watcher.sees("exhausted", many);
  db.run("DELETE FROM leaf_tag_option");
  watcher.sees_it_clear(many);

  db.run("DELETE FROM leaf_alloc WHERE biz_tag = 'order'");
  watcher.sees("unknown_tag", many);
  db.add_tag("order", 1000, 1'000'000'000);
  watcher.sees_it_clear(many);

  watcher.sees_it_clear(gift_route);
  const std::string fingerprint = must(db.run("SELECT fingerprint FROM leaf_code").at(0).at(0));
  db.run("UPDATE leaf_code SET fingerprint = 'other'");
  watcher.sees("layout_mismatch", gift_route);
  db.run("UPDATE leaf_code SET fingerprint = '" + fingerprint + "'");
  watcher.sees_it_clear(gift_route);
}

void provoke_every_error(bool has_browser) {
  Watcher watcher(has_browser);
  Shop shop;
  const RedisServer redis;
  FaultProxy proxy(shop.db.url().hosts.at(0).port);
  const Args quick = two_tokens + set({"segment.refresh_seconds=1", "segment.wait_ms=500"});
  Node node(shop.flags(shop.db.url_text(proxy.port())) + redis.flags() + quick +
            set({"snowflake.lease_ms=2000"}));
  watcher.turn_to(node);
  provoke_mistakes_of_callers(watcher);
  provoke_faults_of_rows(watcher, shop.db);

  proxy.block_requests("leaf_");
  watcher.sees("store_unavailable", "/api/serial/get/bill?key=1");
  proxy.block_requests("");
  watcher.sees_it_clear("/api/serial/get/bill?key=1");
  proxy.block_requests("leaf_");
  watcher.sees("lease_lost", snowflake_route);
  proxy.block_requests("");
  watcher.sees_it_clear(snowflake_route);

  node.kill();
  node.lose_state();
  shop.db.load(shop.db.dump());
  node.start();
  watcher.sees("store_behind", order_route);
  REQUIRE(shop.run({"recover", "--nothing-lost", "--apply"}).exit_code == 0);
  watcher.sees_it_clear(order_route);
  node.stop();

  const FakeClock clock;
  Node single(quick + set({"segment.max_waiting=1", "segment.strict_order=true"}),
              clock.launcher());
  watcher.turn_to(single);
  watcher.sees_it_clear(snowflake_route);
  clock.set("-3600");
  watcher.sees("clock_behind", snowflake_route);
  clock.set("+0");
  watcher.sees_it_clear(snowflake_route);
  // Only a restart with other settings turns a scheme on.
  watcher.sees("disabled", gift_route);
  single.stop();

  Node busy(shop.flags(shop.db.url_text(proxy.port())) + two_tokens +
            set({"segment.max_waiting=1", "segment.wait_ms=50000"}));
  watcher.turn_to(busy);
  watcher.sees_it_clear(gift_route);
  proxy.block_requests("leaf_alloc");
  HttpClient waiter(busy.port(), operator_token);
  waiter.ask(segment_route + "idle");
  wait_until("it waits", [&] {
    return watcher.ask("/metrics").body.find("\nleafd_waiting_requests 1") != std::string::npos;
  });
  watcher.sees("overloaded", order_route);
  proxy.block_requests("");
  watcher.sees_it_clear(order_route);

  for (int code = 0; code <= static_cast<int>(ErrorCode::store_unavailable); ++code)
    CHECK(watcher.seen().contains(std::string(public_name(static_cast<ErrorCode>(code)))));
}

}  // namespace

TEST_CASE("every error shows in the status and the metrics until it is over", "[faketime]") {
  provoke_every_error(/*has_browser=*/false);
}

TEST_CASE("every error shows in the banner until it is over", "[chromium]") {
  provoke_every_error(/*has_browser=*/true);
}

TEST_CASE("a node reports what it would refuse before anyone asks") {
  Shop shop;
  Node node(shop.flags() + set({"segment.refresh_seconds=1"}));
  shop.draw_everything(node);
  CHECK(problems_of(node).empty());

  SECTION("after a restore") {
    node.kill();
    node.lose_state();
    shop.db.load(shop.db.dump());
    node.start();
    for (const char* counter : {"segment idle", "code coupon", "serial bill"})
      wait_for_problem(node, counter + std::string(" store_behind"));
    CHECK(json_at(node, "/api/tags")["summary"]["failing"] == 3);
    CHECK_THAT(counter_row(node, "bill")["problem"].dump(), has("leafd serial resume"));
    CHECK_THAT(counter_row(node, "coupon")["problem"].dump(), has("leafd recover"));
  }
  SECTION("a code without its tag") {
    shop.db.run("DELETE FROM leaf_alloc WHERE biz_tag = 'coupon'");
    wait_for_problem(node, "code coupon unknown_tag");
    CHECK(problems_of(node).size() == 1);
  }
  SECTION("a node that starts during an outage") {
    const Node late(shop.flags(shop.db.url_text(free_port())));
    for (const char* counter : {"segment ", "code coupon", "serial bill"})
      wait_for_problem(late, counter + std::string(" store_unavailable"));
  }
}

TEST_CASE("codes and serials have rows that say what is left") {
  const TempDir dir;
  const RedisServer redis;
  const Node node(redis.flags(
      {"segment.auto_create=true",
       fmt::format(
           R"(code.formats=[{{"name": "pin", "tag": "pins", "length": 6, "key_file": "{}"}}])",
           dir.write("key", std::string(32, 'k'))),
       R"(serial.formats=[{"name": "ticket", "store": "db", "period": "never", "width": 2}])"}));
  const std::string tickets = "/api/serial/get/ticket?count=";
  CHECK(counter_row(node, "pin")["problem"].is_null());
  node.wait_for_status(tickets + "95", 200);
  CHECK(counter_row(node, "ticket")["supply"]["left"] == "4");
  CHECK(counter_row(node, "ticket")["supply"]["is_low"] == true);
  CHECK(node.metric(R"(leafd_counter_left{scheme="serial",name="ticket"})") == 4);

  SECTION("a serial is not down because another one's store is") {
    redis.cli("SHUTDOWN NOSAVE");
    CHECK(node.get(serial_route).status == 503);
    CHECK(node.get(tickets + "1").status == 200);
    CHECK(node.metric(R"(leafd_scheme_up{scheme="serial"})") == 1);
    CHECK(counter_row(node, "ticket")["problem"].is_null());
  }
  SECTION("a full serial") {
    node.get(tickets + "4");
    CHECK(problems_of(node) == std::set<std::string>{"serial ticket exhausted"});
  }
  SECTION("a used-up domain") {
    for (int tenth = 0; tenth < 9; ++tenth) node.get("/api/code/get/pin?count=100000");
    CHECK(counter_row(node, "pin")["supply"]["left"] == "100000");
    node.get("/api/code/get/pin?count=100000");
    CHECK(problems_of(node) == std::set<std::string>{"code pin exhausted"});
    CHECK_THAT(counter_row(node, "pin")["problem"].dump(), has("a longer format"));
    CHECK(json_at(node, "/api/tags")["summary"]["advised"].is_null());
  }
}

TEST_CASE("invented names neither grow the record nor push a vanished tag out") {
  Site site({"segment.refresh_seconds=1", R"(auth.tokens=[{"token": "all-rights"},
                                                          {"token": "own", "tags": ["mine"]}])"});
  HttpClient caller(site.node.port(), operator_token);
  site.db.add_tag("order", 1);
  wait_until("it is served", [&] { return caller.get(order_route).status == 200; });
  site.db.run("DELETE FROM leaf_alloc");
  wait_until("it is gone", [&] { return caller.get(order_route).status == 404; });
  for (int i = 0; i < 1000; ++i) caller.get(segment_route + "invented-" + std::to_string(i));
  caller.get(segment_route + "mine");

  const std::set<std::string> problems = problems_of(site.node);
  CHECK(problems.contains("segment order unknown_tag"));
  CHECK(problems.size() <= 21);
  CHECK(problems_of(site.node, "Bearer own") == std::set<std::string>{"segment mine unknown_tag"});
  CHECK_THAT(HttpClient(site.node.port(), "Bearer own").get("/api/status").body,
             !has("order") && !has("invented"));
}

TEST_CASE("any node shows the whole fleet") {
  Site site({"segment.refresh_seconds=1"});
  const Args flags = set({"db=" + site.db.url_text(), "segment.refresh_seconds=1"});
  Node stopped(flags);
  Node killed(flags);
  const auto state_of = [&](const Node& node) {
    const nlohmann::json status = json_at(site.node, "/api/status");
    for (const nlohmann::json& member : status.at("nodes")) {
      if (member.at("address") == fmt::format("127.0.0.1:{}", node.port()))
        return member.value("version", "") + " " + member.value("state", "");
    }
    return std::string();
  };
  const std::string version(trim(cut(must_run({leafd_path, "--version"}), ' ').second));
  const auto wait_for_state = [&](const Node& node, const std::string& state) {
    wait_until("a node is " + state, [&] { return state_of(node) == version + " " + state; });
  };
  for (const Node* node : {&site.node, &stopped, &killed}) wait_for_state(*node, "running");
  stopped.stop();
  killed.kill();
  wait_for_state(stopped, "stopped");
  wait_for_state(killed, "silent");
  CHECK(site.node.metric(R"(leafd_nodes{state="silent"})") == 1);

  // It comes back as a new node, which takes the place of the old one.
  killed.lose_state();
  killed.start();
  wait_for_state(killed, "running");
  CHECK(json_at(site.node, "/api/status").at("nodes").size() == 3);
}

}  // namespace leafd::test
