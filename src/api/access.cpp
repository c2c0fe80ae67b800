#include "api/access.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <boost/algorithm/string/predicate.hpp>

#include "base/text.h"

namespace leafd::api {
namespace {

// Compares in constant time, so that timing reveals at most whether the lengths match.
bool matches(std::string_view guess, std::string_view secret) {
  return guess.size() == secret.size() &&
         CRYPTO_memcmp(guess.data(), secret.data(), guess.size()) == 0;
}

std::string basic_password(std::string_view encoded) {
  std::vector<unsigned char> base64(encoded.begin(), encoded.end());
  base64.resize((base64.size() + 3) / 4 * 4, '=');
  std::vector<unsigned char> pair(base64.size());
  const int size = EVP_DecodeBlock(pair.data(), base64.data(), static_cast<int>(base64.size()));
  // EVP_DecodeBlock() turns the padding into zero bytes, which are not part of the password.
  const auto end = std::find(pair.begin(), pair.begin() + std::max(size, 0), 0);
  return std::string(cut(std::string(pair.begin(), end), ':').second);
}

}  // namespace

void Access::replace_tokens(const std::vector<Token>& tokens) {
  const auto bearers = std::make_shared<Bearers>();
  for (const Token& token : tokens)
    bearers->push_back({token, token.name.empty() ? nullptr : &issued_[token.name]});
  bearers_.replace(bearers);
  current_address_ = bearers.get();
}

const Access::Bearers& Access::bearers() const {
  // While this reference lasts, no other list can have the same address.
  thread_local std::shared_ptr<const Bearers> known;
  if (known.get() != current_address_) known = bearers_.get();
  return *known;
}

Result<const Bearer*> Access::authenticate(std::string_view header) const {
  static const Bearer anyone;
  const Bearers& known = bearers();
  if (known.empty()) return &anyone;

  const auto [kind, credentials] = cut(header, ' ');
  const std::string password =
      boost::iequals(kind, "Basic") ? basic_password(trim(credentials)) : "";
  const std::string_view guess = boost::iequals(kind, "Bearer") ? trim(credentials) : password;
  std::string hash;  // It costs about a microsecond, so it is made only if it is needed.
  const Bearer* found = nullptr;
  for (const Bearer& bearer : known) {
    const Token& token = bearer.token;
    if (token.secret.empty() && hash.empty()) hash = sha256_of(guess);
    if (token.secret.empty() ? matches(hash, token.sha256) : matches(guess, token.secret))
      found = &bearer;
  }
  if (found != nullptr) return found;
  return Error{ErrorCode::unauthorized,
               "send a token of auth.tokens as `Authorization: Bearer TOKEN`, or as the password "
               "in a browser"};
}

std::map<std::string, std::int64_t> Access::issued_by_name() const {
  std::map<std::string, std::int64_t> issued;
  for (const Bearer& bearer : bearers()) {
    if (bearer.issued != nullptr) issued[bearer.token.name] = *bearer.issued;
  }
  return issued;
}

}  // namespace leafd::api
