#include "base/error.h"

#include <array>

namespace leafd {

std::string_view public_name(ErrorCode code) {
  // In the order of ErrorCode.
  static constexpr std::array names{
      "bad_request",  "unauthorized",    "forbidden",  "not_found",
      "disabled",     "unknown_tag",     "exhausted",  "bad_tag_row",
      "store_behind", "layout_mismatch", "lock_held",  "not_holder",
      "clock_behind", "lease_lost",      "overloaded", "store_unavailable"};
  static_assert(names.size() == static_cast<std::size_t>(ErrorCode::store_unavailable) + 1);
  return names.at(static_cast<std::size_t>(std::min(code, ErrorCode::store_unavailable)));
}

}  // namespace leafd
