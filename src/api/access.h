#pragma once

#include <atomic>
#include <map>

#include "base/error.h"
#include "base/replaceable.h"
#include "settings/tokens.h"

namespace leafd::api {

// Whoever sent a request, as far as the token tells.
struct Bearer {
  Token token;
  // The IDs that were issued under the token's name, or null if it has none. The counter lives as
  // long as the Access does.
  std::atomic<std::int64_t>* issued = nullptr;
  // The token's rights, for a request that waits, and so may outlast the token.
  std::shared_ptr<const Rights> rights = std::make_shared<Rights>(token.rights);
};

// Holds the node's tokens. The Api owns it. It is thread-safe, and a request takes no lock unless
// it is its thread's first since the tokens were replaced.
class Access {
 public:
  explicit Access(const std::vector<Token>& tokens) { replace_tokens(tokens); }

  // Only one thread at a time may call this.
  void replace_tokens(const std::vector<Token>& tokens);
  bool needs_token() const { return !bearers().empty(); }

  // Reads an Authorization header, which may hold a bearer token or the password of Basic
  // authentication. Without any tokens, everyone has all rights. The result is valid until this
  // thread's next call.
  Result<const Bearer*> authenticate(std::string_view header) const;

  std::map<std::string, std::int64_t> issued_by_name() const;

 private:
  using Bearers = std::vector<Bearer>;
  const Bearers& bearers() const;

  Replaceable<std::shared_ptr<const Bearers>> bearers_;
  std::atomic<const Bearers*> current_address_ = nullptr;  // Tells a thread that its copy is old.
  // A name stays when its tokens go, because requests that are waiting may still count on it.
  std::map<std::string, std::atomic<std::int64_t>> issued_;
};

}  // namespace leafd::api
