#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/clock.h"
#include "base/url.h"
#include "http/tls.h"

namespace boost::asio {
class io_context;
}

// The HTTP client of leaf-load and of the operator's commands.
namespace leafd::http {

// A server, and how to log in to it.
struct Peer {
  // Reads an http:// or https:// URL, and the files that it calls for. `token_file` may be empty.
  static Result<Peer> from(std::string_view url, const TlsFiles& files,
                           const std::string& token_file);

  // Returns what follows the target in each request.
  std::string request_end() const;

  HostPort address;
  std::string path;  // That of the URL. It is empty, or starts with a slash.
  TlsPointer tls;    // Null for plain HTTP.
  std::string token;
};

// The outcome of a request. The views are valid only during the callback that reports it.
struct Answer {
  int status = 0;            // Zero if no reply came.
  std::string_view failure;  // Why none came.
  std::string_view body;
  bool on_new_connection = false;
  bool was_resent = false;  // The server had closed the connection without replying.
};

// One keep-alive connection, which carries one request at a time. Its owner uses it on the thread
// that runs `io`.
class Caller {
 public:
  using OnAnswer = std::function<void(const Answer&)>;

  // Returns once the connection and its handshake are complete. It runs `io` meanwhile, which must
  // have no other work.
  static Result<std::unique_ptr<Caller>> connect(boost::asio::io_context& io, const Peer& peer,
                                                 Duration timeout, OnAnswer on_answer);
  virtual ~Caller() = default;

  // Sends the request, reconnecting if necessary, and calls `on_answer` exactly once. The text of
  // `request` must stay valid until then.
  virtual void send(std::string_view request) = 0;
  // Makes the request in progress fail with "timeout".
  virtual void give_up() = 0;
};

struct Fetched {
  int status = 0;
  std::string body;
};

// Sends one GET request for `route` below the peer's path, and blocks until the reply arrives.
Result<Fetched> fetch(const Peer& peer, std::string_view route, Duration timeout);

}  // namespace leafd::http
