// How the dashboard reaches its node: with a token, and through a proxy.

#include "base/text.h"
#include "support/browser.h"
#include "support/catch.h"
#include "support/site.h"

namespace leafd::test {

TEST_CASE("the dashboard says why its figures are old", "[chromium]") {
  const Node node;
  FaultProxy proxy(node.port());
  Browser browser(page_url(proxy.port()));
  browser.wait_for(".name", "leaf-segment-test");
  const std::vector<std::tuple<int, std::string, std::string>> replies{
      {401, "<html>", "The token was refused"},
      {200, R"({"status": "ok"})", "a proxy answered 200"},
      {502, "<html>", "a proxy answered 502"},
      {200, "null", "a proxy answered 200"},
      {200,
       R"({"problems": [], "cleared": [], "nodes": [], "tags": [], "counters": [], "schemes": []})",
       "cannot read the node's reply"}};
  for (const auto& [status, body, cause] : replies) {
    proxy.rewrite_replies(
        [reply = fmt::format("HTTP/1.1 {} \r\nContent-Length: {}\r\n\r\n{}", status, body.size(),
                             body)](const std::string& /*real*/) { return reply; },
        FaultProxy::After::hang_up);
    browser.wait_for(".stale #alarm", cause);
    CHECK_THAT(browser.text("#alarm"), has("These figures are old"));
    CHECK_THAT(browser.text("#verdict"), has("Unknown"));
  }
  proxy.rewrite_replies(nullptr);
  browser.wait_for("body:not(.stale) #verdict", "No.");
  CHECK(browser.text("#alarm").empty());
}

TEST_CASE("a browser logs in, shows a hostile tag as text, and asks again for a rotated token",
          "[chromium]") {
  const TempDir dir;
  const auto allow = [&](const std::string& token) {
    return dir.write("leafd.json", R"({"auth": {"tokens": [{"token": ")" + token + R"("}]}})");
  };
  Database db;
  db.add_tag(hostile_tag, 0);
  Node node({"--db", db.url_text(), "--config", allow("open-sesame")});
  Browser browser(page_url(node.port(), "/", "anyone:open-sesame@"));
  browser.wait_for(".problem", "step");
  const std::string query = "?search=" + percent_encode(cut(hostile_tag, '\n').first);
  for (const char* path : {"/cache", "/db", "/"}) {
    browser.go_to(page_url(node.port(), path + query));
    browser.wait_for(":is(#tags, .plain) td", hostile_tag);
    CHECK(browser.holds("document.querySelector('[type=search]').value.startsWith('<img')"));
    CHECK(browser.evaluate("document.querySelector('#planted')") == "null");
  }
  HttpClient(node.port(), "Bearer open-sesame").get(segment_route + "%3Cimg%20id=planted%3E");
  browser.wait_for("#alarm", "<img id=planted>");
  CHECK(browser.evaluate("document.querySelector('#planted')") == "null");

  browser.evaluate("window.isSamePage = true");
  const auto enter = [&](const std::string& token) {
    browser.type(token);
    // No key reaches the page while the browser's own dialog is open, and a test cannot close that.
    browser.evaluate("document.querySelector('#login button').click()");
  };
  // The first refusal is of the browser's own login, and the second of a token that the page holds.
  for (const char* token : {"second-token", "third-token"}) {
    allow(token);
    node.reload();
    browser.wait_for(".stale #alarm", "The token was refused");
    CHECK_THAT(browser.text("#login"), has("Enter a token"));
    enter("wrong");
    browser.wait_for("#login", "That one was refused too");
    enter(token);
    browser.wait_for("body:not(.stale) #verdict", "Yes.");
    CHECK(browser.text("#login").empty());
  }
  CHECK(browser.holds("isSamePage"));
}

}  // namespace leafd::test
