#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

namespace leafd::mysql {

// The IDs that one ticket server gives out: offset, offset + increment, ...
struct TicketClass {
  std::int64_t increment = 1;
  std::int64_t offset = 1;
};

// The class that each ticket server last reported. Thread-safe.
class TicketClasses {
 public:
  explicit TicketClasses(std::vector<std::string> server_names);

  void note(std::size_t server, TicketClass reported);

  // Fails if two servers could give out the same ID. A server that has not reported yet is given
  // the benefit of the doubt, so that a node can start while one is down.
  Status check_disjoint() const;

 private:
  const std::vector<std::string> names_;
  mutable std::mutex mutex_;
  std::vector<std::optional<TicketClass>> classes_;
};

}  // namespace leafd::mysql
