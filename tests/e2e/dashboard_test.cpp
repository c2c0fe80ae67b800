#include "base/text.h"
#include "support/browser.h"
#include "support/catch.h"
#include "support/site.h"

namespace leafd::test {
namespace {

std::string page_url(const Node& node, const std::string& path = "/",
                     const std::string& login = "") {
  return "http://" + login + "127.0.0.1:" + std::to_string(node.port()) + path;
}

}  // namespace

TEST_CASE("the dashboard follows a tag from its creation through an outage", "[chromium]") {
  Site site({"segment.adaptive=false", "segment.refresh_seconds=1", "db_timeout_seconds=1"});
  Browser browser(page_url(site.node));
  browser.wait_for("#empty", "no tags yet");

  site.db.run("INSERT INTO leaf_tag_option (biz_tag, id_limit) VALUES ('order', 2147483647)");
  site.db.add_tag("order", 1000);
  site.node.wait_for_status(segment_route + "order", 200);
  browser.wait_for(".step", "1,000 / 1,000");
  CHECK(browser.text(".advice").empty());

  wait_until("there is a rate", [&] {
    site.node.draw("order?count=5000");
    return browser.evaluate("parseInt(document.querySelector('.rate').textContent) > 0") == "true";
  });
  browser.wait_for(".advice code", "UPDATE leaf_alloc SET step = ");
  CHECK(browser.text(".waits") != "0");
  CHECK(browser.text(".lasts") != "–");
  CHECK_THAT(browser.text(".limit"), !has("–") && !has("no limit"));
  CHECK(browser.evaluate("document.querySelector('polyline').points.length > 0") == "true");
  wait_until("the standby bar is full", [&] {
    site.node.draw("order?count=100");
    return browser.evaluate("document.querySelector('.standby').value") == "1";
  });

  site.node.wait_for_status(snowflake_route, 200);
  browser.wait_for("#schemes .name", "snowflake");

  site.proxy.freeze(true);
  browser.wait_for("#alarm", "The database is down");
  CHECK(browser.text(".name") == "order");
  site.proxy.freeze(false);
  site.node.stop();
  browser.wait_for("#alarm", "This node does not answer");
}

TEST_CASE("the dashboard pages and searches 100,000 tags", "[chromium]") {
  Database db;
  db.add_100k_tags();
  const Node node({"--db", db.url_text()});
  Browser browser(page_url(node));
  browser.wait_for("#position", "1–50 of 100,000");
  browser.evaluate("document.querySelector('#next').click()");
  browser.wait_for(".name", "tag00050");

  const auto type = [&](const std::string& text) {
    browser.evaluate("(search.value = '" + text + "', search.dispatchEvent(new Event('input')))");
  };
  type("G9876");
  browser.wait_for(".name", "tag98760");
  CHECK(browser.text("#pager").empty());
  type("nothing");
  browser.wait_for("#empty", "No tag matches");
}

TEST_CASE("a browser logs in with a token, and shows a hostile tag as text", "[chromium]") {
  Database db;
  db.add_tag(hostile_tag, 0);
  const Node node(set({"db=" + db.url_text(), R"(auth.tokens=[{"token": "open-sesame"}])"}));
  Browser browser(page_url(node, "/", "anyone:open-sesame@"));
  browser.wait_for(".problem", "step");
  for (const char* path : {"/", "/cache", "/db"}) {
    browser.evaluate(
        "location = " +
        in_quotes(
            page_url(node, path + ("?search=" + percent_encode(cut(hostile_tag, '\n').first)))));
    wait_until("the page is there", [&] {
      return browser.evaluate("location.search && location.pathname") == path &&
             browser.text("tbody td") == hostile_tag;
    });
    CHECK(browser.evaluate("document.querySelector('input').value.startsWith('<img')") == "true");
    CHECK(browser.evaluate("document.querySelector('#planted')") == "null");
  }
}

}  // namespace leafd::test
