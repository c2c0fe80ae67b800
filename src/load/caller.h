#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/asio.h"

namespace leafd::load {

// What came of a request. The text is valid only during the call that reports it.
struct Answer {
  std::string_view failure;  // Empty for a 200.
  std::string_view body;
  bool on_new_connection = false;
  bool was_resent = false;  // The server had closed the connection without a word.
};

// One keep-alive connection, with one request at a time. The load tester's only user of Beast.
class Caller {
 public:
  using OnAnswer = std::function<void(const Answer&)>;

  // Connects, to the first of the endpoints that lets it, or throws boost::system::system_error.
  static std::unique_ptr<Caller> connect(asio::io_context& io,
                                         const Tcp::resolver::results_type& endpoints,
                                         OnAnswer on_answer);
  virtual ~Caller() = default;

  // Reconnects if need be, and answers exactly once. `request` must live until then.
  virtual void send(std::string_view request) = 0;
  // Has the request under way fail as a timeout.
  virtual void give_up() = 0;
};

}  // namespace leafd::load
