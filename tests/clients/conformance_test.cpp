// What every client library must do with segment IDs. Each case runs once per language, against
// real nodes.

#include <boost/algorithm/string/replace.hpp>

#include "clients/conformance.h"
#include "support/nginx.h"
#include "support/sql_server.h"

namespace leafd::test {
namespace {

std::string ranges_reply(const std::string& ranges, const std::string& keep_seconds = "0") {
  return http_reply("200 OK",
                    fmt::format(R"({{"ranges":[{}],"keep_seconds":{}}})", ranges, keep_seconds));
}

}  // namespace

TEST_CASE("a client draws rising IDs, wastes few at first, and then rarely asks", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  const ProxiedNode site;
  Driver client(language, {site.url + "/"});

  CHECK(client.next("once").ids == IdList{1});
  CHECK(site.node.next_id("once") == 2);
  for (std::int64_t id = 1; id <= 10; ++id)
    CHECK(client.next(hostile_tag + "/+%").ids == IdList{id});
  CHECK(site.node.metric(R"(leafd_ids_issued_total{scheme="segment"})") <= 2 + 40);

  IdList ids;
  for (int call = 0; call < 200; ++call) {
    for (const std::int64_t id : client.take("order", 50).ids) ids.push_back(id);
  }
  CHECK(ids == ids_from(1, 10'000));
  CHECK(site.proxy.count("get/order") < 20);
  CHECK(client.take("order", 0).ids.empty());
  CHECK(client.take("large", 1'000'001).ids == ids_from(1, 1'000'001));
}

TEST_CASE("a client refills before its buffer is empty", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  const ProxiedNode site;
  Driver client(language, {site.url});
  // The second request brings a surplus. Starting on that makes the client fetch the next range.
  for (const std::int64_t count : {100, 100, 1}) client.take("order", count);
  CHECK_NOTHROW(wait_until("the client refills", [&] { return site.requests() == 3; }));
}

TEST_CASE("a client's threads, and its forked children, never share an ID", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  const ProxiedNode site;
  Driver client(language, {site.url});
  const std::vector<IdList> rounds{client.draw("order", 8, 10'000),
                                   client.draw("order", 8, 10'000)};
  CHECK(rounds[0].size() + rounds[1].size() == 160'000);
  CHECK(count_duplicates(rounds) == 0);
}

TEST_CASE("a client reports a refusal as the node gave it, and does not retry", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  const ProxiedNode site({"segment.auto_create=false", R"(auth.tokens=[{"token":"s3same"}])"});
  CHECK(Driver(language, {site.url, site.url}).next("leaf-segment-test").code == "unauthorized");

  Driver client(language, {site.url, site.url}, {.token = "s3same\r\n"});
  const Answer refusal = client.next("订单");
  CHECK(refusal.code == "unknown_tag");
  CHECK_THAT(refusal.detail, has("there is no tag \"订单\""));
  CHECK(site.requests() == 2);
  CHECK(client.next("leaf-segment-test").ids == IdList{1});
}

TEST_CASE("a client gives every ID up to a tag's limit", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  const ProxiedNode site;
  site.run_tag_command({"add", "ticket", "--id-limit", "100"});
  Driver client(language, {site.url});
  for (std::int64_t id = 1; id <= 100; ++id) REQUIRE(client.next("ticket").ids == IdList{id});
  CHECK(client.next("ticket").code == "exhausted");
}

TEST_CASE("clients keep strict order, also once a buffered tag is given it", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  const ProxiedNode site({"segment.keep_seconds=1", "segment.refresh_seconds=1"});
  Driver client(language, {site.url});
  const auto alternates_in_order = [&] {
    IdList ids;
    for (int turn = 0; turn < 20; ++turn) {
      ids.push_back(site.node.next_id("tables"));
      ids.push_back(client.next("tables").ids.at(0));
    }
    return rises(ids);
  };
  CHECK(!alternates_in_order());
  site.run_tag_command({"set", "tables", "--strict-order", "true"});
  wait_until("the order holds", alternates_in_order);
  CHECK(alternates_in_order());
}

TEST_CASE("a client serves from its buffer without a node, but only for keep_seconds",
          "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  ProxiedNode site({"segment.keep_seconds=4"});
  Driver client(language, {site.url}, {.timeout_ms = 1000});
  wait_until("the client has warmed up", [&] { return client.next("other").code.empty(); });
  // After so many IDs, a call for one more brings a range with others, however slow the machine is.
  IdList taken;
  for (const std::int64_t count : {50'000, 1})
    wait_until("it has IDs", [&] { return !(taken = client.take("order", count).ids).empty(); });
  site.node.kill();
  CHECK(client.next("order").ids == IdList{taken.back() + 1});
  // This is a bound from below on the time that has passed, and no measure of speed.
  std::this_thread::sleep_for(6s);
  CHECK(client.next("order").code == "unreachable");
}

TEST_CASE("a client drops its buffer when a refill is refused", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  ProxiedNode site;
  Driver client(language, {site.url});
  for (const std::int64_t count : {50'000, 50'000}) client.take("order", count);
  site.proxy.rewrite_replies([](const std::string&) {
    return http_reply("404 Not Found",
                      R"({"status":404,"code":"unknown_tag","detail":"it is gone"})");
  });
  // The buffer has 50,000 IDs, which is more than this loop has time for.
  CHECK_NOTHROW(
      wait_until("the client notices", [&] { return client.next("order").code == "unknown_tag"; }));
}

TEST_CASE("a client goes on when a node has closed all its connections", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  ProxiedNode site({"segment.keep_seconds=0"});
  Driver client(language, {site.url}, {.timeout_ms = 6000});
  site.proxy.delay(50ms);  // So that the threads need a connection each.
  client.draw("order", 64, 2);
  site.proxy.cut_connections();
  // A request that timed out was sent again, and has used up an ID.
  const std::int64_t last = site.node.next_id("order");
  CHECK(client.next("order").ids == IdList{last + 1});
}

TEST_CASE("a client keeps no IDs if the reply does not say for how long", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  ProxiedNode site;
  site.proxy.rewrite_replies([](const std::string& reply) {
    return boost::replace_all_copy(reply, R"(,"keep_seconds":60)", std::string(18, ' '));
  });
  Driver client(language, {site.url});
  for (std::int64_t id = 1; id <= 30; ++id) CHECK(client.next("order").ids == IdList{id});
  CHECK(site.proxy.count("get/order") == 30);
}

TEST_CASE("a client reads strides, the highest ID, and members that it does not know",
          "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  ProxiedNode site;
  Driver client(language, {site.url});
  site.answer_once(ranges_reply(R"({"first": "9223372036854775803", "count": 3, "stride": 2},
      {"first":"8","count":2,"stride":2,"later":[{"a":null},true,-1.5e3,"]}"]})"));
  CHECK(client.take("order", 5).ids == IdList{int64_max - 4, int64_max - 2, int64_max, 8, 10});
}

TEST_CASE("a client takes no ID from a reply that is nonsense", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  ProxiedNode site({"segment.keep_seconds=0"});
  Driver client(language, {site.url});
  const std::string sound = R"({"first":"7000","count":2,"stride":1})";
  std::int64_t expected = 3;
  for (const std::string& nonsense : {
           http_reply("200 OK", ""),
           http_reply("200 OK", "7000"),
           http_reply("200 OK", "<html>Please log in</html>"),
           http_reply("200 OK", "\xff\xfe{"),
           http_reply("200 OK", std::string(100'000, '[')),
           http_reply("200 OK", R"({"ranges":[)" + sound + "]}]"),
           http_reply("302 Found", "", "Location: /api/uuid/get/v4\r\n"),
           std::string("SSH-2.0-OpenSSH\r\n\r\n"),
           ranges_reply(""),
           ranges_reply("null"),
           ranges_reply(R"({"count":2,"stride":1})"),
           ranges_reply(R"({"first":7000,"count":2,"stride":1})"),
           ranges_reply(R"({"first":"-7","count":2,"stride":1})"),
           ranges_reply(R"({"first":"7000","count":1,"stride":1})"),
           ranges_reply(R"({"first":"7000","count":3,"stride":1})"),
           ranges_reply(R"({"first":"7000","count":2.5,"stride":1})"),
           ranges_reply(R"({"first":"7000","count":2,"stride":0})"),
           ranges_reply(R"({"first":"9223372036854775807","count":2,"stride":1})"),
           ranges_reply(
               R"({"first":"7000","count":1,"stride":1},{"first":"7000","count":1,"stride":1})"),
           ranges_reply(
               R"({"first":"7001","count":1,"stride":1},{"first":"7001","count":1,"stride":2})"),
           ranges_reply(sound, "-1"),
           ranges_reply(sound, "\"long\""),
       }) {
    CAPTURE(nonsense.substr(0, 200));
    site.answer_once(nonsense);
    CHECK(client.take("order", 2).ids == ids_from(expected, 2));
    expected += 4;  // The reply that was replaced had two IDs as well.
  }
  CHECK(site.proxy.count("/api/uuid") == 0);
}

TEST_CASE("a client fails over from a faulty node, and stays away from it", "[clients]") {
  const std::string language = each_language();
  const std::string fault = GENERATE("killed", "frozen", "503", "cut short", "stalled");
  CAPTURE(language, fault);
  Database db;
  for (const char* tag : {"order", "other"}) db.add_tag(tag, 1000);
  ProxiedNode faulty({"db=" + db.url_text()});
  Node sound(set({"db=" + db.url_text(), "segment.keep_seconds=0"}));
  // A client's first call may be slow enough to time out, and must not take it to the other node.
  sound.stop();
  Driver client(language, {faulty.url, url_of(sound.port())}, {.timeout_ms = 4500});
  wait_until("the client has warmed up", [&] { return client.next("other").code.empty(); });
  sound.start();
  REQUIRE(client.take("order", 3).ids == ids_from(1, 3));

  const int asked_before = faulty.requests();

  const auto most_of = [](const std::string& reply) { return reply.substr(0, reply.size() - 9); };
  if (fault == "killed") faulty.node.kill();
  if (fault == "frozen") faulty.proxy.freeze(true);
  if (fault == "503") faulty.proxy.rewrite_replies([](const std::string&) { return busy_reply(); });
  if (fault == "cut short") faulty.proxy.rewrite_replies(most_of, After::hang_up);
  if (fault == "stalled") faulty.proxy.rewrite_replies(most_of, After::stay);

  for (int call = 0; call < 10; ++call) CHECK(client.next("order").ids.size() == 1);
  CHECK(sound.metric(R"(leafd_ids_issued_total{scheme="segment"})") >= 10);
  CHECK(faulty.requests() <= asked_before + 2);
}

TEST_CASE("a client tries the next node after an error that is not leafd's own", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  ProxiedNode site({"segment.keep_seconds=0"});
  FaultProxy second_front(site.node.port());
  Driver client(language, {site.url, url_of(second_front.port())});
  FaultProxy* in_use = &site.proxy;
  FaultProxy* spare = &second_front;
  for (const std::string& foreign : {
           http_reply("404 Not Found", "<html>No such site</html>"),
           http_reply("408 Request Timeout", ""),
           http_reply("429 Too Many Requests", R"({"message":"slow down"})"),
           http_reply("429 Too Many Requests", R"({"status":429,"code":"exhausted"})"),
           http_reply("403 Forbidden", R"({"code":"blocked","detail":"by the firewall"})"),
           http_reply("401 Unauthorized", "null"),
       }) {
    CAPTURE(foreign);
    const int asked_before = in_use->count("get/order");
    in_use->rewrite_replies([foreign](const std::string&) { return foreign; });
    spare->rewrite_replies({});
    CHECK(client.next("order").code.empty());
    CHECK(in_use->count("get/order") > asked_before);
    std::swap(in_use, spare);
  }
}

TEST_CASE("a client reports a node's own error rather than a proxy's", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  ProxiedNode site;
  FaultProxy gateway(site.node.port());
  site.proxy.rewrite_replies([](const std::string&) { return busy_reply("Retry-After: 10\r\n"); });
  gateway.rewrite_replies([](const std::string&) {
    return http_reply("504 Gateway Timeout", "", "Retry-After: 10\r\n");
  });
  // Both ask for a pause that ends after the deadline, so the call fails at once.
  Driver client(language, {site.url, url_of(gateway.port())}, {.timeout_ms = 10'000});
  CHECK(client.next("order").code == "overloaded");
}

TEST_CASE("a client ignores the proxies that its environment names", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  const ProxiedNode site;
  const std::string java_options = fmt::format(
      "JAVA_TOOL_OPTIONS=-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={0} -Dhttp.nonProxyHosts= "
      "-DsocksProxyHost=127.0.0.1 -DsocksProxyPort={0} -DsocksNonProxyHosts=",
      site.proxy.port());
  // Go would bypass a proxy for 127.0.0.1 and for localhost in small letters anyway.
  Driver client(language, {fmt::format("http://LOCALHOST:{}", site.node.port())},
                {.timeout_ms = 10'000,
                 .environment = {java_options, "http_proxy=" + site.url, "HTTP_PROXY=" + site.url,
                                 "all_proxy=" + site.url, "no_proxy=", "NO_PROXY="}});
  CHECK(client.next("order").ids == IdList{1});
  CHECK(site.requests() == 0);
}

TEST_CASE("a client backs off, obeys Retry-After, and gives up at its deadline", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  ProxiedNode site({"segment.keep_seconds=0"});
  site.answer_once(busy_reply("Retry-After: 1\r\n"));
  Driver patient(language, {site.url});
  const Time began = Clock::now();
  CHECK(patient.next("order").ids == IdList{2});
  CHECK(Clock::now() - began >= 1s);

  // Of a dead node and a busy one, the busy one explains the failure.
  site.proxy.rewrite_replies([](const std::string&) { return busy_reply(); });
  Driver hasty(language, {site.url, url_of(free_port())}, {.timeout_ms = 2000});
  // A busy machine only makes a call's attempts fewer.
  wait_until("a call has time to retry", [&] {
    const int asked_before = site.requests();
    const Answer answer = hasty.next("order");
    const int attempts = site.requests() - asked_before;
    REQUIRE(attempts < 10);
    return attempts > 1 && answer.code == "overloaded" && answer.detail == "\"busy\" é";
  });

  site.proxy.freeze(true);
  CHECK(Driver(language, {site.url}, {.timeout_ms = 300}).next("order").code == "unreachable");
}

TEST_CASE("a client speaks HTTPS, and only to a node that it trusts", "[clients][nginx]") {
  const std::string language = each_language();
  CAPTURE(language);
  const Node node(set({R"(auth.tokens=[{"token":"s3same"}])"}));
  const TlsFront front(node.port());
  Driver wary(language, {front.url}, {.timeout_ms = 1000, .token = "s3same"});
  wait_until("the client names the cause", [&] {
    const Answer answer = wary.next("leaf-segment-test");
    REQUIRE(answer.code == "unreachable");
    return answer.detail.find("certific") != std::string::npos;
  });
  Driver client(language, {front.url}, {.token = "s3same", .ca_file = front.certificate});
  for (std::int64_t id = 1; id <= 50; ++id)
    CHECK(client.next("leaf-segment-test").ids == IdList{id});
}

}  // namespace leafd::test
