#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "base/clock.h"
#include "support/loopback.h"

namespace leafd::test {

// Stands between a client and a server on loopback, and misbehaves on demand. Thread-safe.
class FaultProxy {
 public:
  explicit FaultProxy(std::uint16_t server_port);
  ~FaultProxy();

  std::uint16_t port() const { return port_; }

  // Adds this much to every round trip.
  void delay(Duration delay);
  // While frozen, it accepts connections and passes nothing on.
  void freeze(bool frozen);
  void cut_connections();
  // While set, a request that holds `text` ends its connection and never reaches the server.
  void block_requests(const std::string& text);
  // The next request that holds `text` is carried out, but its connection ends before the reply.
  void lose_next_reply(const std::string& text);

  // While set, `rewrite` changes each piece of a request.
  void rewrite_requests(std::function<std::string(std::string)> rewrite);
  // While set, `rewrite` changes each reply, and the connection then ends or stays as `after` says.
  // A reply must be small enough to arrive in one piece.
  enum class After { hang_up, stay };
  void rewrite_replies(std::function<std::string(const std::string&)> rewrite,
                       After after = After::stay);

  // How often clients have sent `text`.
  int count(const std::string& text) const;

 private:
  struct Link {
    std::unique_ptr<Wire> client;
    std::unique_ptr<Wire> server;
    bool loses_reply = false;
    int ended_directions = 0;
    std::jthread requests;
    std::jthread replies;
  };

  void accept_links();
  void forward(Link& link, bool is_request);
  bool lets_through(Link& link, bool is_request, std::string& bytes);
  bool send_reply(const Wire& client, const std::string& bytes) const;

  const std::uint16_t server_port_;
  const std::uint16_t port_ = free_port();
  const std::unique_ptr<Wire> listener_ = Wire::listen(port_);

  mutable std::mutex mutex_;
  std::condition_variable thawed_;
  Duration delay_{};
  bool frozen_ = false;
  std::string blocked_;
  std::string loses_reply_;
  std::function<std::string(const std::string&)> rewrite_;
  std::function<std::string(std::string)> rewrite_request_;
  After after_rewrite_ = After::stay;
  std::string sent_;
  std::list<Link> links_;
  std::thread acceptor_{[this] { accept_links(); }};
};

}  // namespace leafd::test
