#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace leafd {

// What a caller may use. A list that is missing allows everything.
struct Rights {
  using NameSet = std::set<std::string, std::less<>>;
  std::optional<NameSet> schemes;
  std::optional<NameSet> tags;
  NameSet tag_prefixes;  // These allow further tags.

  bool may_use(std::string_view scheme) const { return !schemes || schemes->contains(scheme); }
  bool may_see(std::string_view tag) const {
    const auto is_prefix = [tag](const std::string& prefix) { return tag.starts_with(prefix); };
    return !tags || tags->contains(tag) || std::ranges::any_of(tag_prefixes, is_prefix);
  }
};

// One entry of auth.tokens.
struct Token {
  std::string name;    // It may be empty, and several tokens may share it.
  std::string secret;  // Empty if only its hash is known.
  std::string sha256;  // In lower-case hex.
  Rights rights;
};

// Returns the hash by which auth.tokens can name a token.
std::string sha256_of(std::string_view secret);

// Returns a warning for each entry that is valid, but is unlikely to do what was meant.
std::vector<std::string> token_warnings(const std::vector<Token>& tokens);

}  // namespace leafd
