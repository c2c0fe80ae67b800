#pragma once

#include <arpa/inet.h>
#include <ifaddrs.h>

#include <array>
#include <string>

namespace leafd {

// This machine's first IPv4 address that is neither loopback nor link-local, or else loopback.
inline std::string own_ip_address() {
  in_addr found{htonl(INADDR_LOOPBACK)};
  ifaddrs* all = nullptr;
  ::getifaddrs(&all);
  for (const ifaddrs* entry = all; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET) continue;
    const in_addr address = reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr;
    if (ntohl(address.s_addr) >> 24 == 127 || ntohl(address.s_addr) >> 16 == 0xA9FE) continue;
    found = address;
    break;
  }
  ::freeifaddrs(all);
  std::array<char, INET_ADDRSTRLEN> text{};
  return ::inet_ntop(AF_INET, &found, text.data(), text.size());
}

}  // namespace leafd
