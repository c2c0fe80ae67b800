// Formats of codes that change while a node runs, and their blocklists.

#include <atomic>

#include "support/catch.h"
#include "support/fault_proxy.h"
#include "support/restores.h"

namespace leafd::test {
namespace {

const std::string route_of_gifts = "/api/code/get/gift";

// A config file with formats of codes, and the files that they name.
class GiftConfig {
 public:
  GiftConfig() {
    write_key("0123456789abcdef0123456789abcdef");
    write({});
  }

  std::string format(const std::string& fields = R"("length": 6)", const std::string& name = "gift",
                     const std::string& tag = "order") const {
    return fmt::format(R"({{"name": "{}", "tag": "{}", "key_file": "{}", {}}})", name, tag,
                       dir_ / "key", fields);
  }
  std::string blocking(const std::string& words,
                       const std::string& fields = R"("length": 6)") const {
    dir_.write("words", words);
    return format(fmt::format(R"({}, "blocklist_file": "{}")", fields, dir_ / "words"));
  }
  void write_key(const std::string& key) const { dir_.write("key", key); }
  void write(const Args& formats) const {
    dir_.write("leafd.json", fmt::format(R"({{"code": {{"formats": [{}]}}}})", joined(formats)));
  }
  std::string reload(Node& node, const Args& formats) const {
    write(formats);
    return node.reload();
  }
  Args flags() const {
    return Args{"--config", dir_ / "leafd.json"} + set({"segment.auto_create=true"});
  }
  Args flags(const std::string& db) const { return flags() + set({"db=" + db}); }

 private:
  TempDir dir_;
};

Args draw_gifts(const Node& node, int count) {
  const Response reply = node.get(fmt::format("{}?count={}", route_of_gifts, count));
  REQUIRE(reply.status == 200);
  return mapped(split(reply.body, '\n'), [](std::string_view code) { return std::string(code); });
}

}  // namespace

TEST_CASE("a reload gives a node its first code, and takes it away again") {
  const GiftConfig config;
  Node node(config.flags());
  const auto expect_no_codes = [&] {
    CHECK(node.get(route_of_gifts).problem() == "404 disabled");
    CHECK(node.get("/api/code/decode/gift?code=013130").problem() == "404 disabled");
    CHECK_THAT(node.get("/metrics").body,
               !has(R"(issued_total{scheme="code"})") && !has(R"(scheme_up{scheme="code"})"));
  };
  CHECK_THAT(node.get("/metrics").body, !has(R"(scheme="code")"));
  expect_no_codes();

  CHECK_THAT(config.reload(node, {config.format()}), has("reloaded") && !has("need a restart"));
  CHECK(node.get(route_of_gifts).body == "013130");
  CHECK(node.draw("order").problem() == "403 forbidden");
  CHECK(node.metric(R"(leafd_ids_issued_total{scheme="code"})") == 1);
  CHECK_THAT(node.get("/api/tags").body, has(R"("name":"gift")"));

  CHECK_THAT(config.reload(node, {}), has("reloaded"));
  expect_no_codes();
  CHECK(node.next_id("order") == 2);
  CHECK_THAT(config.reload(node, {config.format(R"("length": 7)")}), has("another key or format"));
  CHECK_THAT(config.reload(node, {config.format()}), has("reloaded"));
  CHECK(node.get("/api/code/decode/gift?code=" + node.get(route_of_gifts).body).body ==
        R"({"id":"3"})");
}

TEST_CASE("a reload that could repeat a code changes no format") {
  const GiftConfig config;
  config.write({config.format(R"("length": 9)")});
  Node node(config.flags());
  CHECK_THAT(config.reload(node, {config.format()}), has("reloaded"));  // It has issued nothing.
  CHECK(node.get(route_of_gifts).body == "013130");

  const std::string other = config.format(R"("length": 8)", "card", "card");
  for (const char* fields : {R"("length": 7)", R"("length": 6, "alphabet": "base32")",
                             R"("length": 6, "prefix": "A")", R"("length": 6, "check": true)"})
    CHECK_THAT(config.reload(node, {other, config.format(fields)}), has("another key or format"));
  CHECK_THAT(config.reload(node, {config.format(R"("length": 6)", "gift", "fresh")}),
             has("cannot reload") && has("a new name"));
  config.write_key("another key, which is long enough too");
  CHECK_THAT(config.reload(node, {config.format()}), has("another key or format"));
  CHECK_THAT(config.reload(node, {config.format(R"("length": 6)", "renamed")}),
             has("another key or format"));

  CHECK(node.get("/api/code/get/card").problem() == "404 unknown_tag");
  CHECK(node.next_id("card") == 1);
  CHECK(node.get("/api/code/decode/gift?code=" + node.get(route_of_gifts).body).body ==
        R"({"id":"2"})");
}

TEST_CASE("a restart gives a code another tag only with another look") {
  const GiftConfig config;
  config.write({config.format(R"("length": 6)", "gift", "mistyped")});
  Node node(config.flags());
  const auto stop_and_write = [&](const std::string& fields, const std::string& tag) {
    REQUIRE(node.stop() == 0);
    config.write({config.format(fields, "gift", tag)});
  };
  const auto expect_refusal = [&] {
    for (const Args& command : {Args{leafd_path, "doctor"}, Args{leafd_path}}) {
      const Finished refused =
          run(command + Args{"--listen", "127.0.0.1:0", "--state-dir", node.state_dir()} +
              config.flags());
      CHECK(refused.exit_code != 0);
      REQUIRE_THAT(refused.output, has(R"(has had tag "order")"));
    }
  };
  stop_and_write(R"("length": 6)", "order");
  node.start();
  CHECK(node.get(route_of_gifts).body == "013130");

  REQUIRE(node.stop() == 0);
  config.write({config.format(R"("length": 6)", "renamed", "order")});
  node.start();

  stop_and_write(R"("length": 6)", "second");
  expect_refusal();
  for (const char* fields : {R"("length": 6, "alphabet": "base32")",
                             R"("length": 5, "alphabet": "base32", "check": true)",
                             R"("length": 5, "alphabet": "base32", "prefix": "0")"}) {
    config.write({config.format(fields, "gift", "second")});
    expect_refusal();
  }
  config.write({config.format(R"("length": 6, "prefix": "B")", "gift", "second")});
  node.start();
  CHECK(node.get(route_of_gifts).body.starts_with("B"));
  stop_and_write(R"("length": 6)", "third");
  expect_refusal();
}

TEST_CASE("tags that were swapped before the first code never stop a later start") {
  const GiftConfig config;
  const auto write = [&](const std::string& tag_of_gifts, const std::string& tag_of_cards) {
    config.write({config.format(R"("length": 6, "prefix": "G")", "gift", tag_of_gifts),
                  config.format(R"("length": 6, "prefix": "C")", "card", tag_of_cards)});
  };
  write("cards", "gifts");
  Node node(config.flags());
  write("gifts", "cards");
  for (int start = 0; start < 2; ++start) {
    REQUIRE(node.stop() == 0);
    node.start();
    CHECK(node.get(route_of_gifts).body.starts_with("G"));
    CHECK(node.get("/api/code/get/card").body.starts_with("C"));
  }
}

TEST_CASE("a reloaded format keeps to its domain, whatever its tag has buffered", "[sql]") {
  Database db;
  db.add_tag("order", 100, 999'990);
  db.add_tag("floored", 100);
  REQUIRE(run_on(db, {"tag", "set", "floored", "--clock-floor", "true"}).exit_code == 0);
  const GiftConfig config;
  Node node(config.flags(db.url_text()));
  CHECK(node.next_id("order") == 999'990);
  CHECK_THAT(config.reload(node, {config.format(R"("length": 6)", "gift", "floored")}),
             has("cannot reload") && has("clock floor"));

  // While the table is locked, no listing can bring the limit to the buffer.
  const bool is_listed = GENERATE(false, true);
  if (!is_listed) db.run("LOCK TABLES leaf_alloc WRITE");
  CHECK_THAT(config.reload(node, {config.format()}), has("reloaded"));
  if (is_listed) {
    wait_until("the limit applies",
               [&] { return node.metric(R"(leafd_tag_headroom_ids{tag="order"})") == 0; });
  }
  CHECK(draw_gifts(node, 10).size() == 10);
  CHECK_THAT(node.get(route_of_gifts).body, has("exhausted") && has("longer format"));
  db.run("UNLOCK TABLES");
}

TEST_CASE("reloads under load repeat no code") {
  const GiftConfig config;
  config.write({config.format()});
  Node node(config.flags() + set({"segment.default_step=50", "segment.adaptive=false",
                                  "segment.wait_ms=30000", "threads=2"}));
  std::atomic<int> served = 0;
  std::atomic<bool> is_over = false;
  const std::vector<IdList> drawn = in_parallel(3, [&](int thread) {
    IdList codes;
    if (thread == 0) {
      const std::shared_ptr<void> ends_the_load(nullptr, [&](void*) { is_over = true; });
      for (int round = 0; round < 12; ++round) {
        const std::array<std::string, 3> formats{
            config.blocking("7"), config.format(R"("length": 6)", "renamed"), config.format()};
        config.reload(node, {formats.at(round % 3)});
        wait_until("codes are served", [&, before = served.load()] { return served > before + 5; });
      }
      return codes;
    }
    for (HttpClient client(node.port()); !is_over && codes.size() < 200'000;) {
      for (const char* name : {"gift", "renamed"}) {
        const Response reply = client.get(fmt::format("/api/code/get/{}?count=3", name));
        if (reply.status == 404) continue;
        std::ranges::copy(reply.ids(), std::back_inserter(codes));
        ++served;
      }
    }
    return codes;
  });
  CHECK(std::ssize(drawn[1]) + std::ssize(drawn[2]) == std::int64_t{3} * served);
  CHECK(count_duplicates(drawn) == 0);
  CHECK_THAT(node.log(), !has("cannot reload"));
}

TEST_CASE("codes that spell a blocked word are passed over, and still decode") {
  const std::string fields = R"("length": 6, "alphabet": "base32", "prefix": "X-", "check": true)";
  const GiftConfig config;
  config.write({config.format(fields)});
  const Args all = draw_gifts(Node(config.flags()), 4000);
  Args allowed = all;
  std::erase_if(allowed, [](const std::string& code) {
    return std::ranges::any_of(Args{"X", "01", "V1", "AB"}, [&](const std::string& word) {
      return code.find(word, 2) != code.npos;
    });
  });

  config.write(
      {config.blocking("\xEF\xBB\xBFx\r\n\r\n# b\r\n  Oi \r\nuL # rude\nab\nabc\nßé", fields)});
  Node node(config.flags() + set({"segment.default_step=100", "segment.wait_ms=30000",
                                  fmt::format("segment.strict_order={}", GENERATE(false, true))}));
  const Args first = draw_gifts(node, 1);
  const Args drawn = first + draw_gifts(node, 1999);
  REQUIRE(drawn.size() == 2000);
  CHECK(std::ranges::equal(drawn, std::span(allowed).first(2000)));
  CHECK(node.metric(R"(leafd_ids_issued_total{scheme="code"})") == 2000);
  const std::string blocked = *std::ranges::mismatch(all, allowed).in1;
  CHECK(node.get("/api/code/decode/gift?code=" + blocked).status == 200);

  CHECK_THAT(config.reload(node, {config.blocking("z", fields)}), has("reloaded"));
  CHECK_THAT(joined(draw_gifts(node, 2000)), !has("Z") && has("AB"));
}

TEST_CASE("an unusable blocklist is refused") {
  const GiftConfig config;
  Node node(config.flags());
  for (const std::string& words : {std::string("caf\xe9"), std::string("a\0b\0", 4)})
    CHECK_THAT(config.reload(node, {config.blocking(words)}), has("is not UTF-8"));
  CHECK_THAT(config.reload(node, {config.blocking("1\n2")}), has("more than half"));
  CHECK(node.get(route_of_gifts).problem() == "404 disabled");
  const Finished refused = run_leafd(config.flags());
  CHECK(refused.exit_code == 2);
  CHECK_THAT(refused.output, has("more than half"));
  const Args on_its_store = config.flags("sqlite:" + node.state_dir() + "/leafd.sqlite");
  CHECK_THAT(run_leafd(Args{"doctor"} + on_its_store).output, has("more than half"));
}

TEST_CASE("buffered codes with a blocklist are served and reloaded in an outage", "[sql]") {
  Database db;
  db.add_tag("order", 10'000);
  FaultProxy proxy(db.url().hosts.at(0).port);
  const GiftConfig config;
  config.write({config.blocking("7")});
  Node node(config.flags(db.url_text(proxy.port())) + set({"segment.refresh_seconds=1"}));
  draw_gifts(node, 1);
  proxy.freeze(true);
  CHECK_THAT(config.reload(node, {config.blocking("3")}), has("reloaded"));
  CHECK_THAT(joined(draw_gifts(node, 1000)), !has("3") && has("7"));
  proxy.freeze(false);
}

}  // namespace leafd::test
