#include "api/access.h"

#include <fmt/core.h>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/beast/core/detail/base64.hpp>

#include "base/text.h"

namespace leafd::api {
namespace {

// Its time depends on the length of the guess, and not on how much of it is right.
bool matches(std::string_view guess, std::string_view secret) {
  volatile std::size_t difference = guess.size() ^ secret.size();
  for (std::size_t i = 0; i < guess.size(); ++i) {
    difference = difference | static_cast<unsigned char>(guess[i] ^ secret[i % secret.size()]);
  }
  return difference == 0;
}

std::string basic_password(std::string_view encoded) {
  std::string pair(encoded.size(), '\0');
  pair.resize(
      boost::beast::detail::base64::decode(pair.data(), encoded.data(), encoded.size()).first);
  return std::string(cut(pair, ':').second);
}

}  // namespace

Status Rights::may_use(std::string_view scheme, std::string_view tag) const {
  // What follows the uuid route is a version, and no tag.
  if ((!schemes || schemes->contains(scheme)) && (scheme == "uuid" || may_see(tag))) return {};
  return Error{ErrorCode::forbidden,
               fmt::format("this token may not use {} {}; add it to the token in auth.tokens",
                           scheme, in_quotes(tag))};
}

Result<const Rights*> authenticate(const std::vector<Token>& tokens, std::string_view header) {
  static const Rights all;
  if (tokens.empty()) return &all;

  const auto [kind, credentials] = cut(header, ' ');
  const std::string password =
      boost::iequals(kind, "Basic") ? basic_password(trim(credentials)) : "";
  const std::string_view guess = boost::iequals(kind, "Bearer") ? trim(credentials) : password;
  const Rights* found = nullptr;
  for (const Token& token : tokens) {
    if (matches(guess, token.secret)) found = &token.rights;
  }
  if (found != nullptr) return found;
  return Error{ErrorCode::unauthorized,
               "send a token of auth.tokens as `Authorization: Bearer TOKEN`, or as the password "
               "in a browser"};
}

}  // namespace leafd::api
