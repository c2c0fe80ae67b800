#pragma once

#include "support/node.h"

namespace leafd::test {

// A certificate for 127.0.0.1 that signs itself, and its key.
struct Identity {
  explicit Identity(const Args& openssl_flags = {}) { renew(openssl_flags); }

  // Replaces both files.
  void renew(const Args& openssl_flags = {}) const {
    make_certificate(dir, "own", "127.0.0.1",
                     Args{"-addext", "subjectAltName=IP:127.0.0.1"} + openssl_flags);
  }

  // The flags of a node that has this certificate.
  Args flags() const { return set({"tls.certificate=" + certificate, "tls.key=" + key}); }
  static std::string url_of(const Node& node) {
    return "https://127.0.0.1:" + std::to_string(node.port());
  }
  // Asks such a node, and trusts only this certificate.
  Finished curl(const Node& node, const std::string& target, const Args& curl_flags = {}) const {
    return run(Args{"curl", "--silent", "--show-error", "--noproxy", "*", "--cacert", certificate,
                    url_of(node) + target} +
               curl_flags);
  }

  const TempDir dir;
  const std::string certificate = dir / "own.pem";
  const std::string key = dir / "own.key";
};

}  // namespace leafd::test
