#include "support/browser.h"

#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "base/file.h"
#include "base/text.h"
#include "support/checks.h"

namespace leafd::test {

using nlohmann::json;

std::string page_url(std::uint16_t port, const std::string& path, const std::string& login) {
  return "http://" + login + "127.0.0.1:" + std::to_string(port) + path;
}

Browser::Browser(const std::string& url) {
  ::mkfifo((dir_ / "requests").c_str(), 0600);
  requests_.open(dir_ / "requests");
  dir_.write("answers", "");
  // Its sandbox needs rights that root and containers lack, and it sees only our own pages.
  process_.emplace(
      Args{"sh", "-c", R"(cd "$0" && HOME=$0 TMPDIR=$0 exec chromium "$@" 3<requests 4>answers)",
           dir_.path(), "--headless", "--remote-debugging-pipe", "--user-data-dir=profile",
           "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run",
           "--no-proxy-server", "--disable-background-networking", "--disable-component-update",
           "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "about:blank"});

  json tab = json::parse(call("Target.createTarget", json{{"url", url}}.dump())).at("result");
  tab["flatten"] = true;
  session_ = json::parse(call("Target.attachToTarget", tab.dump())).at("result").at("sessionId");
}

void Browser::go_to(const std::string& url) {
  evaluate("window.isLeft = true");
  call("Page.navigate", json{{"url", url}}.dump());
  wait_until("the page has loaded",
             [&] { return holds("!window.isLeft && document.readyState === 'complete'"); });
}

void Browser::resize(int width) {
  const json screen{{"width", width}, {"height", 800}, {"deviceScaleFactor", 1}, {"mobile", false}};
  call("Emulation.setDeviceMetricsOverride", screen.dump());
}

std::string Browser::evaluate(const std::string& expression) {
  const json request{{"expression", "String(" + expression + ")"}};
  return json::parse(call("Runtime.evaluate", request.dump()))
      .value("/result/result/value"_json_pointer, "");
}

std::string Browser::text(const std::string& selector) {
  return evaluate("(e => e.checkVisibility() ? e.textContent : '')(document.querySelector(" +
                  in_quotes(selector) + "))");
}

void Browser::wait_for(const std::string& selector, const std::string& part) {
  wait_until(selector + " shows " + part,
             [&] { return text(selector).find(part) != std::string::npos; });
}

void Browser::type(const std::string& text) {
  call("Input.insertText", json{{"text", text}}.dump());
}

void Browser::press(const std::string& key) {
  const std::string code = key == "Tab" ? "\t" : "\r";
  json event{{"type", "keyDown"}, {"key", key}, {"windowsVirtualKeyCode", code[0]}, {"text", code}};
  call("Input.dispatchKeyEvent", event.dump());
  event["type"] = "keyUp";
  call("Input.dispatchKeyEvent", event.dump());
}

std::string Browser::call(const std::string& method, const std::string& parameters) {
  json request{{"id", ++calls_}, {"method", method}, {"params", json::parse(parameters)}};
  if (!session_.empty()) request["sessionId"] = session_;
  requests_ << request.dump() << '\0' << std::flush;

  std::string answer;
  wait_until("Chromium answers " + method, [&] {
    if (process_->has_ended()) throw std::runtime_error("Chromium ended: " + process_->output());
    const std::string all = must(read_file(dir_ / "answers"));
    const std::size_t start = all.rfind(R"({"id":)" + std::to_string(calls_) + ",");
    if (start == all.npos || all.find('\0', start) == all.npos) return false;
    answer = cut(std::string_view(all).substr(start), '\0').first;
    return true;
  });
  return answer;
}

}  // namespace leafd::test
