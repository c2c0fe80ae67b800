#include "http/loop.h"

#include <unistd.h>

namespace leafd::http {

Loop::Loop(Handler& handler, const Limits& limits) : handler_(handler), limits_(limits) {
  tick();
  thread_ = std::thread([this] { io_.run(); });
}

void Loop::adopt(Tcp protocol, int descriptor, bool has_room) {
  ++connection_count_;
  asio::post(io_, [this, protocol, descriptor, has_room] {
    Socket socket(io_);
    IoError error;
    socket.assign(protocol, descriptor, error);
    if (error) ::close(descriptor);
    auto owner = std::make_unique<Connection>(std::move(socket), *this);
    Connection& connection = *owner;
    connections_.emplace(&connection, std::move(owner));
    has_room ? connection.start() : connection.turn_away();
  });
}

void Loop::drain() {
  asio::post(io_, [this] { drain_began_ = Clock::now(); });
}

void Loop::remove(Connection& connection) {
  connections_.erase(&connection);
  --connection_count_;
}

void Loop::enforce_budget() {
  if (stalled_bytes_ <= max_unsent_bytes_per_thread) return;
  // Down to half, so that the search is rare.
  for (const auto& [connection, owner] : connections_) {
    if (stalled_bytes_ <= max_unsent_bytes_per_thread / 2) break;
    if (connection->is_stalled()) connection->drop();
  }
}

void Loop::tick() {
  now_ = Clock::now();
  writer_.set_date(std::time(nullptr));
  for (const auto& [connection, owner] : connections_) connection->check_deadline();
  // With the timer goes the last work, and the thread ends.
  if (is_draining() && connections_.empty()) return;
  timer_.expires_after(tick_interval);
  timer_.async_wait([this](const IoError&) { tick(); });
}

}  // namespace leafd::http
