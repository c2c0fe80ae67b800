#pragma once

#include <optional>
#include <set>
#include <string>

namespace leafd {

// What a caller may use. A list that is missing allows everything.
struct Rights {
  using NameSet = std::set<std::string, std::less<>>;
  std::optional<NameSet> schemes;
  std::optional<NameSet> tags;

  bool may_use(std::string_view scheme) const { return !schemes || schemes->contains(scheme); }
  bool may_see(std::string_view tag) const { return !tags || tags->contains(tag); }
};

// One entry of auth.tokens.
struct Token {
  std::string secret;
  Rights rights;
};

}  // namespace leafd
