// The dashboard's table of tags, and Leaf's pages, in a real browser.

#include "base/text.h"
#include "support/browser.h"
#include "support/catch.h"
#include "support/site.h"

namespace leafd::test {

TEST_CASE("the dashboard follows a tag from its creation through an outage", "[chromium]") {
  Site site({"segment.adaptive=false", "segment.refresh_seconds=1", "db_timeout_seconds=1"});
  Browser browser(page_url(site.node.port()));
  browser.wait_for("#empty", "no tags yet");

  site.db.run("INSERT INTO leaf_tag_option (biz_tag, id_limit) VALUES ('order', 2147483647)");
  site.db.add_tag("order", 1000);
  site.node.wait_for_status(segment_route + "order", 200);
  browser.wait_for(".step", "1,000 / 1,000");
  CHECK(browser.text(".advice").empty());

  // The row stays as it is in the pause between two requests.
  browser.wait_for("#tags .state", "Serving");
  browser.evaluate(R"((window.changes = 0, new MutationObserver(() => ++changes)
      .observe(document.querySelector('#tags .state'), {childList: true})))");
  wait_until("the rate is 0", [&] { return browser.text(".rate") == "0"; });
  site.node.draw("order");
  wait_until("the rate is not 0", [&] { return browser.text(".rate") != "0"; });
  CHECK(browser.text("#tags .state") == "Serving");
  CHECK(browser.evaluate("changes") == "0");

  wait_until("there is a rate", [&] {
    site.node.draw("order?count=5000");
    return browser.evaluate("parseInt(document.querySelector('.rate').textContent) > 0") == "true";
  });
  browser.wait_for(".advice code", "UPDATE leaf_alloc SET step = ");
  CHECK(browser.text(".waits") != "0");
  wait_until("the rate gives estimates", [&] {
    site.node.draw("order?count=5000");
    return (browser.text(".lasts") + browser.text(".limit")).find("–") == std::string::npos;
  });
  CHECK_THAT(browser.text("#tags .left"), has("2,147,"));
  CHECK(browser.evaluate("document.querySelector('polyline').points.length > 0") == "true");
  wait_until("the standby bar is full", [&] {
    site.node.draw("order?count=100");
    return browser.evaluate("document.querySelector('.standby').value") == "1";
  });

  site.node.wait_for_status(snowflake_route, 200);
  browser.wait_for("#schemes .name", "snowflake");

  site.proxy.freeze(true);
  browser.wait_for("#alarm [data-tone=warning]", "The database is down");
  CHECK(browser.text(".name") == "order");
  site.proxy.freeze(false);
  browser.wait_for("#relief", "The database has been back since");
  CHECK(browser.text("#alarm").empty());
  site.node.stop();
  browser.wait_for("#alarm", "This node does not answer");
}

TEST_CASE("the pages work by keyboard and on a phone, and the dashboard keeps its view in the URL",
          "[chromium]") {
  Database db;
  db.run(
      "INSERT INTO leaf_alloc (biz_tag, step) SELECT CONCAT('a-rather-long-name-', seq), seq FROM "
      "seq_100_to_399");
  const Node node({"--db", db.url_text()});
  Browser browser(page_url(node.port()));
  browser.wait_for(".name", "-100");
  const auto has_focus = [&](const std::string& text) {
    return browser.evaluate("document.activeElement.textContent") == text;
  };
  for (int presses = 0; presses < 20 && !has_focus("Step / in use"); ++presses)
    browser.press("Tab");
  browser.press("Enter");
  browser.wait_for(".name", "-399");
  CHECK(has_focus("Step / in use"));

  browser.evaluate("(search.value = ' name-2 ', search.dispatchEvent(new Event('input')))");
  browser.wait_for(".name", "-299");
  browser.evaluate("(window.isOld = true, location.reload())");
  wait_until("the page is new", [&] { return browser.evaluate("window.isOld") == "undefined"; });
  browser.wait_for(".name", "-299");
  CHECK(browser.evaluate("search.value") == "name-2");

  browser.resize(390);
  CHECK(browser.holds("document.querySelector('.name').offsetWidth > 300"));
  CHECK(browser.holds("document.querySelector('main').scrollWidth <= 390"));

  node.draw("a-rather-long-name-100");
  for (const char* path : {"/cache", "/db", "/cache/"}) {
    browser.go_to(page_url(node.port(), path + std::string("?limit=3")));
    CHECK(browser.evaluate("[...document.querySelectorAll('nav a')].map(a => a.pathname)") ==
          "/,/cache,/db,/metrics");
    for (const int width : {390, 960}) {
      CAPTURE(path, width);
      browser.resize(width);
      // Each figure is on the screen, and lies under its column's head.
      CHECK(browser.holds(R"([...document.querySelectorAll('td')].every(cell => {
        const box = cell.getBoundingClientRect();
        const head = document.querySelectorAll('th')[cell.cellIndex].getBoundingClientRect();
        return box.left === head.left && box.width > 100 && box.right <= innerWidth;
      }))"));
      CHECK(browser.text("td") == "a-rather-long-name-100");
    }
  }
}

TEST_CASE("the dashboard pages and searches 100,000 tags", "[chromium]") {
  Database db;
  const int thousands = are_programs_sanitized() ? 10 : 100;
  db.add_numbered_tags(thousands * 1000);
  const Node node({"--db", db.url_text()});
  Browser browser(page_url(node.port()));
  browser.wait_for("#position", fmt::format("1–50 of {},000", thousands));
  browser.evaluate("document.querySelector('#next').click()");
  browser.wait_for(".name", "tag00050");

  const auto type = [&](const std::string& text) {
    browser.evaluate("(search.value = '" + text + "', search.dispatchEvent(new Event('input')))");
  };
  type(fmt::format("G{:02}76", thousands - 1));
  browser.wait_for(".name", fmt::format("tag{:02}760", thousands - 1));
  CHECK(browser.text("#pager").empty());
  type("nothing");
  browser.wait_for("#empty", "No tag matches");
}

}  // namespace leafd::test
