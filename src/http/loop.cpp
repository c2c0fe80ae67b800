#include "http/loop.h"

#include <unistd.h>

namespace leafd::http {

Loop::Loop(Handler& handler, const Limits& limits) : handler_(handler), limits_(limits) {
  tick();
  thread_ = std::thread([this] { io_.run(); });
}

void Loop::adopt(Tcp protocol, int descriptor, const TlsPointer& tls, bool has_room) {
  ++connection_count_;
  asio::post(io_, [this, protocol, descriptor, tls, has_room] {
    Socket socket(io_);
    IoError error;
    socket.assign(protocol, descriptor, error);
    if (error) ::close(descriptor);
    auto owner = std::make_unique<Connection>(
        std::move(socket), tls ? TlsSession::create(tls, io_) : nullptr, has_room, *this);
    Connection& connection = *owner;
    connections_.emplace(&connection, std::move(owner));
    connection.start();
  });
}

void Loop::drain() {
  asio::post(io_, [this] { drain_began_ = now_ + tick_interval; });
}

void Loop::remove(Connection& connection) {
  connections_.erase(&connection);
  --connection_count_;
}

void Loop::note_stalled(std::size_t before, std::size_t after) {
  const bool was_over = is_over_budget();
  stalled_bytes_ += after - before;
  if (was_over && !is_over_budget()) asio::post(io_, [this] { run_deferred(); });
}

void Loop::run_deferred() {
  while (!deferred_.empty()) {
    if (is_over_budget() && now_ - deferred_.front().first <= limits_.transfer) return;
    const std::function<void(bool)> work = std::move(deferred_.front().second);
    deferred_.pop_front();
    work(!is_over_budget());
  }
}

void Loop::tick() {
  // Time during which this thread was too busy to tick does not count towards timeouts, because its
  // clients could make no progress either.
  const Time last_tick = std::exchange(ticked_at_, Clock::now());
  now_ += std::min(ticked_at_ - last_tick, 2 * tick_interval);
  writer_.set_date(std::time(nullptr));
  for (const auto& [connection, owner] : connections_) connection->check_deadline();
  run_deferred();
  // Without a pending timer, io_.run() runs out of work and the thread ends.
  if (is_draining() && connections_.empty()) return;
  timer_.expires_after(tick_interval);
  timer_.async_wait([this](const IoError&) { tick(); });
}

}  // namespace leafd::http
