#pragma once

#include <atomic>
#include <map>

#include "base/error.h"
#include "base/published.h"
#include "settings/tokens.h"

namespace leafd::api {

// Whoever sent a request, as far as the token tells.
struct Bearer {
  Token token;
  // The IDs that were issued under the token's name, or null if it has none.
  std::atomic<std::int64_t>* issued = nullptr;

  bool operator==(const Bearer&) const = default;
};

// Holds the node's tokens. The Api owns it. It is thread-safe, and a request takes no lock.
class Access {
 public:
  explicit Access(const std::vector<Token>& tokens) { replace_tokens(tokens); }

  // Only one thread at a time may call this.
  void replace_tokens(const std::vector<Token>& tokens);
  bool needs_token() const { return !bearers_.get()->empty(); }

  // Reads an Authorization header, which may hold a bearer token or the password of Basic
  // authentication. Without any tokens, everyone has all rights. The result lives as long as the
  // Access does, so a request that waits may keep it.
  Result<const Bearer*> authenticate(std::string_view header) const;

  std::map<std::string, std::int64_t> issued_by_name() const;

 private:
  Published<std::vector<Bearer>> bearers_;
  // A name stays when its tokens go, because requests that are waiting may still count on it.
  std::map<std::string, std::atomic<std::int64_t>> issued_;
};

}  // namespace leafd::api
