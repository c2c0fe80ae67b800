#pragma once

#include <map>
#include <memory>

#include "base/error.h"
#include "base/url.h"
#include "http/handler.h"
#include "http/limits.h"

namespace leafd::http {

// Accepts connections and shares them out among the network threads.
class Server {
 public:
  // Takes the address. Clients queue up until start(). The error is bad_setting only if
  // trying again cannot help.
  static Result<std::unique_ptr<Server>> listen(const HostPort& address);
  virtual ~Server() = default;

  // With the port that the system chose, if 0 was asked for.
  virtual HostPort address() const = 0;
  virtual bool is_on_loopback() const = 0;

  // For any thread, once a request has come.
  virtual std::int64_t connection_count() const = 0;
  virtual std::map<int, std::int64_t> replies_by_status() const = 0;

  // After start(), drain() must be called while the handler still lives.
  virtual void start(Handler& handler, std::int64_t threads, const Limits& limits) = 0;

  // Stops accepting, and returns once every request under way has its reply. A thread that calls
  // Exchange::resume() may still be inside it then, so end such threads before the server.
  virtual void drain() = 0;
};

}  // namespace leafd::http
