#pragma once

#include "clients/driver.h"
#include "support/catch.h"
#include "support/fault_proxy.h"
#include "support/node.h"

namespace leafd::test {

using After = FaultProxy::After;

// A node on SQLite that creates any tag, and a proxy in front of it.
struct ProxiedNode {
  explicit ProxiedNode(const Args& settings = {})
      : node(set(Args{"segment.auto_create=true"} + settings)) {}

  int requests() const { return proxy.count("/api/segment/get/"); }
  void run_tag_command(const Args& words) const {
    must_run(Args{leafd_path, "--state-dir", node.state_dir(), "tag"} + words);
  }

  // Replaces the next reply, and lets those after it through.
  void answer_once(const std::string& reply) {
    proxy.rewrite_replies([reply, is_due = true](const std::string& real) mutable {
      return std::exchange(is_due, false) ? reply : real;
    });
  }

  Node node;
  FaultProxy proxy{node.port()};
  const std::string url = url_of(proxy.port());
};

inline std::string http_reply(const std::string& status, const std::string& body,
                              const std::string& headers = "") {
  return fmt::format("HTTP/1.1 {}\r\n{}Content-Length: {}\r\n\r\n{}", status, headers, body.size(),
                     body);
}

inline std::string busy_reply(const std::string& headers = "") {
  return http_reply("503 Service Unavailable",
                    R"({"status":503,"code":"overloaded","detail":"\"busy\" \u00e9"})", headers);
}

// The Node.js client needs packages from npm, so its group names it in TEST_CLIENTS.
inline std::string each_language() {
  const char* const named = std::getenv("TEST_CLIENTS");
  const Args languages =
      named != nullptr ? Args{named} : Args{"java", "go", "python", "python-asyncio"};
  return GENERATE_COPY(from_range(languages));
}

}  // namespace leafd::test
