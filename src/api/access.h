#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"

namespace leafd::api {

inline constexpr std::array<std::string_view, 6> scheme_names{"segment", "snowflake", "uid",
                                                              "uuid",    "serial",    "lock"};

// What a caller may use. A list that is missing allows everything.
struct Rights {
  using Names = std::optional<std::set<std::string, std::less<>>>;
  Names schemes;
  Names tags;

  bool may_see(std::string_view tag) const { return !tags || tags->contains(tag); }
  Status may_use(std::string_view scheme, std::string_view tag) const;
};

struct Token {
  std::string secret;
  Rights rights;
};

// The rights behind an Authorization header: a bearer token, or a browser's password. With no
// tokens, everyone has all rights. The result lives as long as `tokens`.
Result<const Rights*> authenticate(const std::vector<Token>& tokens, std::string_view header);

}  // namespace leafd::api
