#pragma once

#include <functional>
#include <string_view>

namespace leafd::http {

enum class Method { get, head, post, other };

// What routing needs of a request. Its text is valid only during Handler::handle().
struct Request {
  Method method = Method::other;
  std::string_view target;
  std::string_view authorization;
};

struct Reply {
  int status = 200;
  std::string_view headers;  // Whole lines, each ending in CRLF.
  std::string_view body;
};

// The way back to one request's caller. It lives until it has been replied to, so every request
// must get exactly one reply: at once, or through resume(). Later requests on the same connection
// wait their turn.
class Exchange {
 public:
  // Only on the connection's thread. Copies the reply.
  virtual void reply(const Reply& reply) = 0;

  // From any thread: runs `finish` on the connection's thread, where it must call reply().
  virtual void resume(std::function<void()> finish) = 0;

  // For a large reply. Runs `finish`, which must call reply(), as soon as this thread has memory to
  // spare for it, or has the request refused if that takes too long. Only on the connection's
  // thread.
  virtual void when_room(std::function<void()> finish) = 0;
  virtual bool is_short_of_room() const = 0;

  // For a long wait. Runs `hurry` within a tick if the client hangs up, or the server drains,
  // before the reply. A client that only stops sending has hung up too. Only on the connection's
  // thread.
  virtual void on_interruption(std::function<void()> hurry) = 0;
  virtual bool has_hung_up() = 0;

 protected:
  ~Exchange() = default;
};

// Called on all network threads at once. It must never block.
class Handler {
 public:
  virtual void handle(const Request& request, Exchange& exchange) = 0;

  // Words the reply, at once, to a request that the server itself turns away.
  virtual void refuse(int status, std::string_view detail, Exchange& exchange) = 0;

 protected:
  ~Handler() = default;
};

}  // namespace leafd::http
