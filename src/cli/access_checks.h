#pragma once

#include "http/tls.h"
#include "node/node.h"

// The daemon and `leafd doctor` load and judge tokens and certificates in the same way.
namespace leafd::cli {

// Returns null if the settings name no certificate.
Result<http::TlsPointer> load_tls(const Settings& settings);

// Checks the tokens, and the expiry of the certificate if `tls` is not null.
std::vector<Finding> examine_access(const Settings& settings, const http::TlsPointer& tls);

}  // namespace leafd::cli
