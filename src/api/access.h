#pragma once

#include <vector>

#include "base/error.h"
#include "settings/tokens.h"

namespace leafd::api {

// The rights behind an Authorization header: a bearer token, or a browser's password. With no
// tokens, everyone has all rights. The result lives as long as `tokens`.
Result<const Rights*> authenticate(const std::vector<Token>& tokens, std::string_view header);

}  // namespace leafd::api
