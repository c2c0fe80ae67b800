#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace leafd {

struct HostPort {
  std::string host;  // A name or an address; IPv6 without its brackets.
  std::uint16_t port = 0;

  bool operator==(const HostPort&) const = default;
};

// Reads `host:port` or `[v6]:port`. The port may be left out if there is a default.
std::optional<HostPort> parse_host_port(std::string_view text,
                                        std::optional<std::uint16_t> default_port = std::nullopt);

std::string to_string(const HostPort& address);

}  // namespace leafd
