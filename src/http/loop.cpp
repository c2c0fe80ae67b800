#include "http/loop.h"

#include <fmt/chrono.h>

namespace leafd::http {

Loop::Loop(Handler& handler, const Limits& limits, const CurrentTls& tls)
    : handler_(handler), limits_(limits), tls_(tls) {
  tick();
  thread_ = std::thread([this] { io_.run(); });
}

void Loop::adopt(Tcp protocol, int socket, bool is_within_limit) {
  ++connection_count_;
  post([=, this] {
    auto owner = std::make_unique<Connection>(io_, is_within_limit, *this);
    Connection& connection = *owner;
    connections_.emplace(&connection, std::move(owner));
    connection.start(protocol, socket);
  });
}

void Loop::drain() {
  post([this] {
    drain_began_ = now_ + tick_interval;
    end_if_drained();
  });
}

void Loop::remove(Connection& connection) {
  connections_.erase(&connection);
  --connection_count_;
  end_if_drained();
}

void Loop::end_if_drained() {
  if (is_draining() && connections_.empty()) io_.stop();
}

void Loop::note_stalled(std::size_t before, std::size_t after) {
  const bool was_over = is_over_budget();
  stalled_bytes_ += after - before;
  if (was_over && !is_over_budget()) post([this] { run_deferred(); });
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
  ok_lines_ = fmt::format("HTTP/1.1 200 OK\r\nDate: {:%a, %d %b %Y %T} GMT\r\n",
                          fmt::gmtime(std::time(nullptr)));
  for (const auto& [connection, owner] : connections_) connection->check_deadline();
  run_deferred();
  timer_.expires_at(ticked_at_ + tick_interval);
  timer_.async_wait([this](const IoError& /*error*/) { tick(); });
}

}  // namespace leafd::http
