#pragma once

#include <map>

#include "support/checks.h"
#include "support/loopback.h"

namespace leafd::test {

struct Response {
  int status = 0;  // Zero if the connection ended first.
  std::map<std::string, std::string> headers;
  std::string body;

  // The IDs of a plain-text reply. Throws on any other.
  IdList ids() const;
  // Such as "404 unknown_tag".
  std::string problem() const;
};

// One connection. It shares no code with the server, so that the two cannot share a mistake.
class HttpClient {
 public:
  explicit HttpClient(std::uint16_t port, const std::string& authorization = "")
      : wire_(Wire::connect(port)),
        headers_(authorization.empty() ? "" : "Authorization: " + authorization + "\r\n") {}

  const Wire& wire() const { return *wire_; }
  void ask(const std::string& target, const std::string& method = "GET") const;
  Response read();
  Response get(const std::string& target, const std::string& method = "GET");

  // Waits for the server's next move: true if that is to hang up.
  bool hangs_up() const { return unread_.empty() && wire_->receive().empty(); }

 private:
  bool receive_more();

  std::unique_ptr<Wire> wire_;
  std::string headers_;
  std::string unread_;
};

// Connects `callers` times, and sends the request on each without waiting for a reply.
std::vector<HttpClient> ask_at_once(std::uint16_t port, int callers, const std::string& target);

}  // namespace leafd::test
