// What the dashboard tells an operator: who is failing, what runs out, and which nodes are up.

#include "base/text.h"
#include "support/browser.h"
#include "support/catch.h"
#include "support/site.h"

namespace leafd::test {
namespace {

// Whether the element is wholly on the screen, and nothing covers or clips its last line.
bool is_in_sight(Browser& browser, const std::string& selector) {
  return browser.holds(R"((element => {
    const box = [...element.getClientRects()].pop();
    return box.top >= 0 && element.contains(document.elementFromPoint(box.left + 2, box.bottom - 2));
  })(document.querySelector()" +
                       in_quotes(selector) + "))");
}

bool shows_green(Browser& browser) {
  return browser.evaluate(R"([...document.querySelectorAll('body *')]
    .filter(element => element.checkVisibility()).map(element => getComputedStyle(element))
    .flatMap(style => [style.color, style.backgroundColor, style.stroke])
    .map(color => (color.match(/\d+/g) || []).map(Number))
    .some(([red, green, blue]) => green > red + 20 && green > blue + 20))") != "false";
}

std::string row_with_key(const std::string& key) {
  return "[data-key=" + in_quotes(key) + "] ";
}

}  // namespace

TEST_CASE("among 300 tags, the first screen names the busiest, the driest and the failing one",
          "[chromium]") {
  Site site({"segment.adaptive=false", "segment.refresh_seconds=1", "segment.wait_ms=300"});
  site.db.run(
      "INSERT INTO leaf_alloc (biz_tag, step) SELECT CONCAT('tag', seq), 100000000 FROM "
      "seq_100_to_399");
  site.db.run("UPDATE leaf_alloc SET step = 1000 WHERE biz_tag = 'tag300'");
  const std::jthread traffic([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(20ms)) {
      for (const char* tag : {"tag399?count=1000&format=ranges", "tag200", "tag300?count=20"})
        site.node.draw(tag);
    }
  });
  Browser browser(page_url(site.node.port()));
  browser.wait_for("#position", "of 300");
  browser.wait_for("#busiest a", "tag399");
  browser.wait_for("#driest a", "tag300");
  browser.wait_for("#tags .name", "tag399");
  wait_until("nobody is refused", [&] { return browser.text("#alarm").empty(); });

  browser.resize(390);
  CHECK(browser.holds("(scrollTo(0, 1e6), scrollY > 1000)"));
  site.proxy.block_requests("leaf_alloc");
  browser.wait_for("#alarm [data-tone=alarm]", "tag tag300");
  CHECK(browser.holds("scrollY > 1000"));
  CHECK(is_in_sight(browser, "#alarm b"));
  browser.wait_for("#verdict", "Callers of 1 tag get no IDs");
  browser.wait_for("#tags .lasts", "dry");
  CHECK(browser.text("#tags .name") == "tag300");
  browser.wait_for("#todo", "Bring the database back");
  wait_until("its errors show", [&] { return browser.text("#tags .errors") != "0"; });

  site.proxy.block_requests("");
  wait_until("the banner goes", [&] { return browser.text("#alarm").empty(); });
  CHECK_THAT(browser.text("#verdict"), has("On and off"));
  CHECK_THAT(browser.text("#cleared"), has("tag300") && has("store_unavailable"));
  CHECK_FALSE(shows_green(browser));

  // The banner stays small among 200 problems, and a caller's new mistake still shows.
  site.db.run(
      "INSERT INTO leaf_alloc (biz_tag, step) SELECT CONCAT('bad', seq), 0 FROM seq_1_to_190");
  browser.wait_for("#alarm", "and 186 more");
  HttpClient caller(site.node.port());
  for (int i = 1; i <= 190; ++i) caller.get(segment_route + "bad" + std::to_string(i));
  for (int i = 1; i <= 8; ++i) caller.get(segment_route + "typo" + std::to_string(i));
  caller.get(segment_route + "tag101?count=0");
  browser.wait_for("#alarm", "tag tag101 bad_request count");
  CHECK_THAT(browser.text("#alarm"), has("and 186 more bad_tag_row") && has("unknown_tag"));
  CHECK(is_in_sight(browser, "#alarm [data-tone=calm]"));
  CHECK(browser.holds("document.querySelector('#alarm').offsetHeight < innerHeight / 3"));
}

TEST_CASE("the dashboard says what is left of tags, codes and serials, and which nodes are up",
          "[chromium]") {
  const TempDir dir;
  Database db;
  for (const char* tag : {"pins", "seat"}) db.add_tag(tag, 100);
  db.run("INSERT INTO leaf_tag_option (biz_tag, id_limit) VALUES ('seat', 1000)");
  const Args flags =
      set({"db=" + db.url_text(), "segment.refresh_seconds=1",
           fmt::format(
               R"(code.formats=[{{"name": "pin", "tag": "pins", "length": 6, "key_file": "{}"}}])",
               dir.write("key", std::string(32, 'k'))),
           R"(serial.formats=[{"name": "ticket", "store": "db", "period": "never", "width": 2},
                          {"name": "bill", "store": "db", "period": "never"}])"});
  const Node node(flags);
  Node stopped(flags);
  Node killed(flags);
  Browser browser(page_url(node.port()));
  const std::string pin = row_with_key("code pin");
  const std::string ticket = row_with_key("serial ticket");
  const std::string seat = row_with_key("segment seat");
  const std::string tickets = "/api/serial/get/ticket?count=";

  browser.wait_for("#tally", "3 running");
  browser.wait_for("#verdict", "No.");
  CHECK(shows_green(browser));
  CHECK(browser.text(pin + ".state") == "Ready");
  stopped.stop();
  killed.kill();

  // A caller's mistake is calm, but not green. Once it is over, it leaves the banner only.
  node.draw("seat?count=0");
  browser.wait_for("#alarm [data-tone=calm]", "tag seat bad_request");
  CHECK_FALSE(shows_green(browser));
  node.next_id("seat");
  browser.wait_for("#verdict", "On and off");
  CHECK(browser.text("#alarm").empty());

  node.wait_for_status(segment_route + "seat?count=949", 200);
  node.wait_for_status(tickets + "95", 200);
  browser.wait_for("#supplies " + ticket, "4 of 99 left");
  CHECK_THAT(browser.text("#supplies " + ticket), has("the equal template"));
  CHECK_THAT(browser.text("#supplies " + seat), has("50 of 1,000 left") && has("its id_limit"));
  CHECK(browser.text("#counters " + ticket + ".state") == "Running low");
  CHECK(browser.text("#counters " + ticket + ".left") == "4");
  CHECK(browser.text("#counters " + ticket + ".issued") == "95");
  CHECK(browser.text(row_with_key("seat") + ".left") == "50");

  node.get(tickets + "4");
  for (int tenth = 0; tenth < 10; ++tenth) node.get("/api/code/get/pin?count=100000");
  browser.wait_for("#alarm", "code pin exhausted");
  CHECK_THAT(browser.text("#alarm"), has("serial ticket exhausted") && has("a longer format"));
  browser.wait_for("#supplies " + pin, "has used up all 1,000,000");
  CHECK_THAT(browser.text("#failing"), has("Yes.") && !has("step"));
  CHECK(browser.text("#counters " + pin + ".state") == "Failing");
  CHECK(browser.text("#counters " + ticket + ".state") == "Failing");
  CHECK(browser.text(row_with_key("serial bill") + ".state") == "Ready");
  CHECK(browser.text(row_with_key("serial") + ".state") == "1 name failing");

  browser.wait_for("#tally", "1 silent, 1 running, 1 stopped");
  const std::string version(trim(cut(must_run({leafd_path, "--version"}), ' ').second));
  const auto line_of = [&](const Node& member) {
    return browser.text(row_with_key(fmt::format("127.0.0.1:{}", member.port())));
  };
  CHECK_THAT(line_of(node), has(version) && has("running") && has("this node"));
  CHECK_THAT(line_of(stopped), has(version) && has("stopped"));
  CHECK_THAT(line_of(killed), has(version) && has("silent") && has(" s ago"));
}

}  // namespace leafd::test
