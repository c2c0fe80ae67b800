#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace leafd::test {

// A blocking TCP socket on 127.0.0.1.
class Wire {
 public:
  // If nobody listens, the wire is made all the same, and is one that has ended.
  // Segments are as on Ethernet. Loopback's own, which 0 selects, let megabytes through in one
  // write.
  static std::unique_ptr<Wire> connect(std::uint16_t port, int segment_bytes = 1460);
  // Nothing if the port is taken.
  static std::unique_ptr<Wire> listen(std::uint16_t port);

  explicit Wire(int descriptor);
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;
  ~Wire();

  // Nothing after cut().
  std::unique_ptr<Wire> accept() const;
  bool send(std::string_view bytes) const;
  // Empty once the wire has ended, or has been silent for longer than a test's patience.
  std::string receive() const;

  void stop_sending() const;
  // Ends the wire, and wakes the threads that are blocked on it.
  void cut() const;

 private:
  int descriptor_;
};

// Hands out ports that no other pool hands out, even one in another test program. Seeing that a
// port is free is not enough, because it stays free until its server starts and while that server
// restarts. So a pool claims a block of ports at a time, by listening on the first of them.
class PortPool {
 public:
  std::uint16_t take();

 private:
  // Above the ports of our scripts, and below those of outgoing connections.
  static constexpr std::uint16_t first_port = 20'000;
  static constexpr std::uint16_t port_limit = 32'000;
  static constexpr std::uint16_t block_size = 100;

  std::uint16_t next_ = first_port;
  std::vector<std::unique_ptr<Wire>> claims_;
};

// A port from this program's pool. Only the thread that runs the tests may call it.
std::uint16_t free_port();

inline std::string url_of(std::uint16_t port) {
  return "http://127.0.0.1:" + std::to_string(port);
}

}  // namespace leafd::test
