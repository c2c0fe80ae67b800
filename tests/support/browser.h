#pragma once

#include <fstream>

#include "support/process.h"

namespace leafd::test {

// `login` is empty, or such as "user:password@".
std::string page_url(std::uint16_t port, const std::string& path = "/",
                     const std::string& login = "");

// One tab of a headless Chromium, driven through its DevTools pipe. It can reach only 127.0.0.1.
class Browser {
 public:
  explicit Browser(const std::string& url);

  // Returns once the new page has loaded.
  void go_to(const std::string& url);
  // Makes the window this wide, and 800 pixels high.
  void resize(int width);

  // The value of a JavaScript expression, as text. Empty if it throws.
  std::string evaluate(const std::string& expression);
  bool holds(const std::string& condition) { return evaluate(condition) == "true"; }
  // What the first match of a CSS selector shows. Empty if it is hidden or missing.
  std::string text(const std::string& selector);
  void wait_for(const std::string& selector, const std::string& part);

  // Types into whatever has the focus.
  void type(const std::string& text);
  // Presses Tab or Enter, as a user would.
  void press(const std::string& key);
  // Calls a method of the DevTools protocol, and returns its answer. Both are JSON.
  std::string call(const std::string& method, const std::string& parameters);

 private:
  TempDir dir_;
  std::fstream requests_;
  std::optional<Process> process_;
  std::string session_;
  int calls_ = 0;
};

}  // namespace leafd::test
