#pragma once

#include <vector>

#include "base/error.h"
#include "settings/tokens.h"

namespace leafd::api {

// Returns the rights of the token in an Authorization header, which may be a bearer token or the
// password of Basic authentication. If no tokens are configured, everyone has all rights. The
// result is valid for as long as `tokens` is.
Result<const Rights*> authenticate(const std::vector<Token>& tokens, std::string_view header);

}  // namespace leafd::api
