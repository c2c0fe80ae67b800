// What every client library must do with snowflake IDs, codes and serials, and what its fake must
// do like it.

#include <set>

#include "clients/conformance.h"
#include "support/sql_server.h"

namespace leafd::test {
namespace {

// The code `coupon`, the keyed serial `invoice`, and the serial `receipt`, which takes no key. The
// serials `bill` and `slip` are like those two, and have series.
class Formats {
 public:
  Formats() { dir_.write("key", "0123456789abcdef0123456789abcdef"); }

  Args settings(const Args& more = {}) const {
    return Args{fmt::format(R"(code.formats=[{{"name": "coupon", "tag": "coupon", "key_file": "{}",
                                               "length": 12, "prefix": "GIFT-", "check": true}}])",
                            dir_ / "key"),
                R"(serial.formats=[
                     {"name": "invoice", "prefix": "INV", "period": "never", "keyed": true},
                     {"name": "receipt", "prefix": "R", "period": "never", "store": "db"},
                     {"name": "bill", "template": "B/{series}/{yyyy}/{n:1}", "keyed": true, "backdate_days": 36500},
                     {"name": "slip", "template": "S/{series}/{n:1}"}])"} +
           more;
  }

 private:
  TempDir dir_;
};

std::size_t count_different(const Args& texts) {
  return std::set<std::string>(texts.begin(), texts.end()).size();
}

}  // namespace

TEST_CASE("a client and its fake each draw every scheme", "[clients]") {
  const std::string language = each_language();
  const bool is_fake = GENERATE(false, true);
  CAPTURE(language, is_fake);
  const Formats formats;
  const ProxiedNode site(formats.settings());
  Driver client(language, {is_fake ? "fake" : site.url});

  CHECK(client.next("order").ids == IdList{1});
  CHECK(client.take("order", 3).ids == IdList{2, 3, 4});
  CHECK(client.next(hostile_tag).ids == IdList{1});

  IdList snowflakes;
  for (int call = 0; call < 20; ++call) snowflakes.push_back(client.snowflake().ids.at(0));
  CHECK(rises(snowflakes));
  CHECK(snowflakes.front() > std::int64_t{1} << 53);  // A double would lose digits of it.

  const Args first_codes = client.codes("coupon", 1, 2).texts;
  CHECK(client.decode("coupon", first_codes.at(0)).ids == IdList{1});
  CHECK(client.decode("coupon", first_codes.at(1)).ids == IdList{2});
  CHECK(client.decode("coupon", "no code & é").code == "bad_request");
  CHECK(count_different(first_codes + client.codes("coupon", 4, 500).texts) == 2002);

  Args serials;
  const Args keys{"order-81", "order 81", "order+81", "order%2081", "a&key=b#订单"};
  for (const std::string& key : keys) serials.push_back(client.serial("invoice", key).texts.at(0));
  CHECK(count_different(serials) == keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i)
    CHECK(client.serial("invoice", keys[i]).texts == Args{serials[i]});
  const std::string receipt = client.serial("receipt").texts.at(0);
  CHECK(client.serial("receipt").texts.at(0) > receipt);
  CHECK((site.proxy.count("/api/") == 0) == is_fake);
}

TEST_CASE("a client and its fake each take a series and a date", "[clients]") {
  const std::string language = each_language();
  const bool is_fake = GENERATE(false, true);
  CAPTURE(language, is_fake);
  const Formats formats;
  const ProxiedNode site(formats.settings());
  Driver client(language, {is_fake ? "fake" : site.url});

  const std::string first = client.serial("bill", "a", "MH", "2021-03-04").texts.at(0);
  CHECK((is_fake || (first == "B/MH/2021/1" && site.proxy.count("date=2021-03-04") == 1)));
  CHECK(client.serial("bill", "a", "MH").texts == Args{first});
  const Args others = client.serial("bill", "a", "KA").texts +
                      client.serial("bill", "b", "MH").texts +
                      client.serial("slip", "", "MH").texts + client.serial("slip", "", "MH").texts;
  CHECK(count_different(others + Args{first}) == 5);
  CHECK(client.serial("bill", "a", "M&H").code == "bad_request");
}

TEST_CASE("a fake fails on demand, with an error of the right type", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  Driver fake(language, {"fake"});
  CHECK(fake.take("order", 100).ids == ids_from(1, 100));
  for (const std::string code : {"store_unavailable", "unknown_tag", "unreachable"}) {
    fake.fail_with(code);
    for (const Answer& answer : {fake.next("order"), fake.snowflake(), fake.codes("coupon"),
                                 fake.serial("receipt"), fake.serial("invoice", "order-81")})
      CHECK(answer.code == code);
  }
  fake.fail_with("none");
  CHECK(fake.next("order").ids == IdList{101});
}

TEST_CASE("a client has a type for each of leafd's errors, and keeps the remedy", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  ProxiedNode site;
  Driver client(language, {site.url});
  const auto answer_to = [&](std::string_view code) {
    site.answer_once(http_reply(
        "409 Conflict", fmt::format(R"({{"status":409,"code":"{}","detail":"do this"}})", code)));
    return client.snowflake();
  };
  for (int number = 0; number <= static_cast<int>(ErrorCode::store_unavailable); ++number) {
    const auto code = static_cast<ErrorCode>(number);
    if (code == ErrorCode::lock_held || code == ErrorCode::not_holder) continue;
    const Answer answer = answer_to(public_name(code));
    CHECK(answer.code == public_name(code));
    CHECK(answer.detail == "do this");
  }
  CHECK(answer_to("from_a_later_release").code == "other");
}

TEST_CASE("a client buffers codes, but no snowflake IDs or serials", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  const Formats formats;
  const ProxiedNode site(formats.settings());
  Driver client(language, {site.url});
  const auto issued = [&](const std::string& scheme) {
    return site.node.metric(fmt::format(R"(leafd_ids_issued_total{{scheme="{}"}})", scheme));
  };

  CHECK(client.codes("coupon").texts.size() == 1);
  CHECK(issued("code") == 1);
  // This is enough for the requests to reach their largest size.
  CHECK(count_different(client.codes("coupon", 1, 40'000).texts) == 40'000);
  CHECK(site.proxy.count("code/get/coupon") < 40);
  CHECK(issued("code") <= 4 * 40'000);

  for (int call = 1; call <= 10; ++call) {
    CHECK(client.snowflake().ids.size() == 1);
    CHECK(client.serial("receipt").texts == Args{fmt::format("R{:04}", call)});
  }
  CHECK(issued("snowflake") == 10);
  CHECK(issued("serial") == 10);
}

TEST_CASE("a client holds codes only as long as the node allows, and up to the last", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  const Formats formats;
  SECTION("not at all") {
    const ProxiedNode site(formats.settings({"segment.keep_seconds=0"}));
    CHECK(Driver(language, {site.url}).codes("coupon", 1, 20).texts.size() == 20);
    CHECK(site.proxy.count("code/get/coupon") == 20);
  }
  SECTION("up to the last") {
    const ProxiedNode site(formats.settings());
    site.run_tag_command({"add", "coupon", "--id-limit", "100"});
    Driver client(language, {site.url});
    CHECK(count_different(client.codes("coupon", 1, 100).texts) == 100);
    CHECK(client.codes("coupon").code == "exhausted");
  }
}

TEST_CASE("a client takes no code or serial from a reply that is nonsense", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  const Formats formats;
  ProxiedNode site(formats.settings({"segment.keep_seconds=0"}));
  Driver client(language, {site.url});
  for (const std::string nonsense : {"<html>Please log in</html>", "INV7000", R"({"ids":[]})",
                                     R"({"ids":[7000]})", R"({"ids":["7000","7001"]})"}) {
    CAPTURE(nonsense);
    site.answer_once(http_reply("200 OK", nonsense));
    CHECK(client.serial("invoice", "order-81").texts == Args{"INV0001"});
    site.answer_once(http_reply("200 OK", nonsense));
    CHECK(client.codes("coupon").texts.at(0).starts_with("GIFT-"));
    site.answer_once(http_reply("200 OK", nonsense));
    CHECK(client.snowflake().ids.at(0) > 7001);
  }
}

TEST_CASE("a client retries a serial whose reply is lost only if it has a key", "[clients]") {
  const std::string language = each_language();
  const std::string fault = GENERATE("lost", "503", "a proxy's 502");
  CAPTURE(language, fault);
  const Formats formats;
  Database db;
  ProxiedNode first(formats.settings({"db=" + db.url_text()}));
  ProxiedNode second(formats.settings({"db=" + db.url_text()}));
  const auto spoil_next_reply = [&](ProxiedNode& site) {
    if (fault == "lost") site.proxy.lose_next_reply("serial/get");
    if (fault == "503") site.answer_once(busy_reply());
    if (fault == "a proxy's 502") site.answer_once(http_reply("502 Bad Gateway", ""));
  };
  // A new node issues no serials before its second heartbeat.
  for (const ProxiedNode* site : {&first, &second})
    site->node.wait_for_status("/api/serial/get/invoice?key=order-80", 200);

  // The earlier call leaves an open connection, on which HTTP libraries like to send again.
  Driver keyed(language, {first.url, second.url});
  CHECK(keyed.serial("invoice", "order-80").texts == Args{"INV0001"});
  spoil_next_reply(first);
  CHECK(keyed.serial("invoice", "order-81").texts == Args{"INV0002"});
  CHECK(first.proxy.count("order-81") + second.proxy.count("order-81") == 2);

  Driver plain(language, {first.url, second.url});
  CHECK(plain.serial("receipt").texts == Args{"R0001"});
  spoil_next_reply(first);
  const Answer failure = plain.serial("receipt");
  CHECK(failure.texts.empty());
  CHECK_THAT(failure.detail, has("may have been issued"));
  CHECK(first.proxy.count("get/receipt") + second.proxy.count("get/receipt") == 2);
  CHECK(plain.serial("receipt").texts == Args{"R0003"});
  CHECK(second.proxy.count("get/receipt") == 1);
}

TEST_CASE("a serial without a key goes to another node if it cannot have arrived", "[clients]") {
  const std::string language = each_language();
  CAPTURE(language);
  const Formats formats;
  Node node(set(formats.settings()));
  Driver client(language, {url_of(free_port()), url_of(node.port())});
  node.wait_for_status("/api/serial/get/invoice?key=order-80", 200);
  CHECK(client.serial("receipt").texts == Args{"R0001"});

  // The client's connection has been closed, and it must notice that before it sends on it.
  node.stop();
  node.start();
  node.wait_for_status("/api/serial/get/invoice?key=order-80", 200);
  CHECK(client.serial("receipt").texts == Args{"R0002"});
}

}  // namespace leafd::test
