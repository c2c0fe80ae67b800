#include "store/mysql/ticket_classes.h"

#include <fmt/core.h>

#include <numeric>

namespace leafd::mysql {
namespace {

bool overlap(TicketClass a, TicketClass b) {
  return (a.offset - b.offset) % std::gcd(a.increment, b.increment) == 0;
}

// Increment 1 leaves no room for another server, and MySQL ignores an offset above the increment.
bool leaves_room(TicketClass own) {
  return own.increment > 1 && own.offset <= own.increment;
}

}  // namespace

TicketClasses::TicketClasses(std::vector<std::string> server_names)
    : names_(std::move(server_names)), classes_(names_.size()) {}

void TicketClasses::note(std::size_t server, TicketClass reported) {
  const std::lock_guard lock(mutex_);
  classes_.at(server) = reported;
}

Status TicketClasses::check_disjoint() const {
  const std::lock_guard lock(mutex_);
  for (std::size_t a = 0; a < classes_.size(); ++a) {
    for (std::size_t b = 0; b < classes_.size(); ++b) {
      if (a == b || !classes_[a]) continue;
      const TicketClass own = *classes_[a];
      if (leaves_room(own) && !(classes_[b] && overlap(own, *classes_[b]))) continue;
      return Error{ErrorCode::misconfigured,
                   fmt::format("the IDs of {} (auto_increment_increment {}, auto_increment_offset "
                               "{}) overlap those of {}; give all servers one increment, and each "
                               "its own offset from 1 to that increment",
                               names_[a], own.increment, own.offset, names_[b])};
    }
  }
  return {};
}

}  // namespace leafd::mysql
