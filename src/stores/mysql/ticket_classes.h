#pragma once

#include <cstdint>
#include <mutex>
#include <numeric>
#include <optional>
#include <vector>

#include "stores/mysql/url.h"

namespace leafd::mysql {

// The residue class of the IDs that one ticket server issues: offset, offset + increment, ...
struct TicketClass {
  std::int64_t increment = 1;
  std::int64_t offset = 1;
};

// A node's ticket servers, and the class of IDs that each last reported. Their backends and stores
// share ownership of it. Thread-safe.
class TicketClasses {
 public:
  explicit TicketClasses(std::vector<SqlUrl> urls = {SqlUrl()}) : urls_(std::move(urls)) {}

  const std::vector<SqlUrl>& urls() const { return urls_; }

  // Records the class of the server at index `place`, and fails if any two servers could issue the
  // same ID. A server that has not reported yet is assumed not to overlap, so that a node can start
  // while one is down.
  Status note(std::size_t place, TicketClass reported) {
    const std::lock_guard lock(mutex_);
    classes_.at(place) = reported;
    for (std::size_t a = 0; a < classes_.size(); ++a) {
      for (std::size_t b = 0; b < classes_.size(); ++b) {
        if (a == b || !classes_[a]) continue;
        const TicketClass own = *classes_[a];
        if (leaves_room(own) && !(classes_[b] && overlap(own, *classes_[b]))) continue;
        return Error{ErrorCode::unsafe_store,
                     "the IDs of {} (auto_increment_increment {}, auto_increment_offset "
                     "{}) overlap those of {}; give all servers one increment, and each "
                     "its own offset from 1 to that increment",
                     describe(urls_[a]),
                     own.increment,
                     own.offset,
                     describe(urls_[b])};
      }
    }
    return {};
  }

 private:
  static bool overlap(TicketClass a, TicketClass b) {
    return (a.offset - b.offset) % std::gcd(a.increment, b.increment) == 0;
  }

  // Increment 1 leaves no room for another server, and MySQL ignores an offset above the increment.
  static bool leaves_room(TicketClass own) {
    return own.increment > 1 && own.offset <= own.increment;
  }

  const std::vector<SqlUrl> urls_;
  std::mutex mutex_;
  std::vector<std::optional<TicketClass>> classes_{urls_.size()};
};

}  // namespace leafd::mysql
