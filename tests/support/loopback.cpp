#include "support/loopback.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <stdexcept>

#include "support/checks.h"

namespace leafd::test {
namespace {

sockaddr loopback(std::uint16_t port) {
  return std::bit_cast<sockaddr>(sockaddr_in{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}});
}

}  // namespace

Wire::Wire(int descriptor) : descriptor_(descriptor) {
  const int on = 1;
  ::setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Wire::~Wire() {
  ::close(descriptor_);
}

std::unique_ptr<Wire> Wire::connect(std::uint16_t port, int segment_bytes) {
  auto wire = std::make_unique<Wire>(::socket(AF_INET, SOCK_STREAM, 0));
  ::setsockopt(wire->descriptor_, IPPROTO_TCP, TCP_MAXSEG, &segment_bytes, sizeof segment_bytes);
  const timeval timeout{patience / 1s, 0};
  ::setsockopt(wire->descriptor_, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  ::setsockopt(wire->descriptor_, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  const sockaddr address = loopback(port);
  std::ignore = ::connect(wire->descriptor_, &address, sizeof address);
  return wire;
}

std::unique_ptr<Wire> Wire::listen(std::uint16_t port) {
  auto wire = std::make_unique<Wire>(::socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr address = loopback(port);
  if (::bind(wire->descriptor_, &address, sizeof address) != 0) return nullptr;
  ::listen(wire->descriptor_, SOMAXCONN);
  return wire;
}

std::unique_ptr<Wire> Wire::accept() const {
  const int accepted = ::accept(descriptor_, nullptr, nullptr);
  return accepted < 0 ? nullptr : std::make_unique<Wire>(accepted);
}

bool Wire::send(std::string_view bytes) const {
  return ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

std::string Wire::receive() const {
  std::array<char, 16384> buffer{};
  const ssize_t size = ::recv(descriptor_, buffer.data(), buffer.size(), 0);
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

void Wire::stop_sending() const {
  ::shutdown(descriptor_, SHUT_WR);
}
void Wire::cut() const {
  ::shutdown(descriptor_, SHUT_RDWR);
}

std::uint16_t PortPool::take() {
  while (next_ < port_limit) {
    const std::uint16_t port = next_++;
    std::unique_ptr<Wire> listener = Wire::listen(port);
    if (port % block_size != 0) {
      if (listener) return port;
    } else if (listener) {
      claims_.push_back(std::move(listener));
    } else {
      next_ = port + block_size;
    }
  }
  throw std::runtime_error("no port is left for the tests");
}

std::uint16_t free_port() {
  static PortPool pool;
  return pool.take();
}

}  // namespace leafd::test
