// epoll-floor PORT: the least that any server must do. It answers each read with a constant as long
// as leafd's reply, and parses nothing.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <string_view>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  constexpr std::string_view reply =
      "HTTP/1.1 200 OK\r\nDate: Thu, 01 Jan 1970 00:00:00 GMT\r\n"
      "Content-Type: text/plain;charset=UTF-8\r\nCache-Control: no-store\r\n"
      "Content-Length: 7\r\n\r\n1234567";
  const int listener = ::socket(AF_INET, SOCK_STREAM, 0);
  const int on = 1;
  ::setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  ::setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const auto address = std::bit_cast<sockaddr>(
      sockaddr_in{AF_INET, htons(std::atoi(argv[1])), {htonl(INADDR_LOOPBACK)}, {}});
  if (::bind(listener, &address, sizeof address) != 0 || ::listen(listener, SOMAXCONN) != 0)
    return 1;

  const int epoll = ::epoll_create1(0);
  const auto watch = [epoll](int socket) {
    epoll_event event{EPOLLIN, {.fd = socket}};
    ::epoll_ctl(epoll, EPOLL_CTL_ADD, socket, &event);
  };
  watch(listener);
  std::array<epoll_event, 128> events{};
  std::array<char, 4096> input{};
  while (true) {
    const int ready = ::epoll_wait(epoll, events.data(), events.size(), -1);
    for (int i = 0; i < ready; ++i) {
      const int socket = events[i].data.fd;
      if (socket == listener) {
        watch(::accept(listener, nullptr, nullptr));
      } else if (::recv(socket, input.data(), input.size(), 0) > 0) {
        ::send(socket, reply.data(), reply.size(), MSG_NOSIGNAL);
      } else {
        ::close(socket);
      }
    }
  }
}
