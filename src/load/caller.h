#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/asio.h"

namespace leafd::load {

// The outcome of a request. The views are valid only during the callback that reports it.
struct Answer {
  std::string_view failure;  // Empty for a 200.
  std::string_view body;
  bool on_new_connection = false;
  bool was_resent = false;  // The server had closed the connection without replying.
};

// One keep-alive connection, which carries one request at a time. It is the only part of the load
// tester that uses Beast. The runner owns it, and uses it on the thread that runs `io`.
class Caller {
 public:
  using OnAnswer = std::function<void(const Answer&)>;

  // Connects to the first endpoint that accepts, or throws boost::system::system_error.
  static std::unique_ptr<Caller> connect(asio::io_context& io,
                                         const Tcp::resolver::results_type& endpoints,
                                         OnAnswer on_answer);
  virtual ~Caller() = default;

  // Sends the request, reconnecting if necessary, and calls `on_answer` exactly once. The text of
  // `request` must stay valid until then.
  virtual void send(std::string_view request) = 0;
  // Makes the request in progress fail with "timeout".
  virtual void give_up() = 0;
};

}  // namespace leafd::load
