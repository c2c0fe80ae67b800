#pragma once

#include <memory>
#include <mutex>

#include "schemes/code/format.h"

struct evp_cipher_ctx_st;

namespace leafd::code {

// A secret shuffle of all the numbers below a format's domain. It is a Feistel network over AES,
// with cycle walking. Users' codes depend on every detail, so this must never change:
// docs/codes.md specifies it as version 1. Thread-safe.
class Permutation {
 public:
  Permutation(const Format& format, std::string_view key);

  Number forward(Number number) const { return walk(number, /*is_forward=*/true); }
  Number backward(Number number) const { return walk(number, /*is_forward=*/false); }

  // Text that differs for any other format or key. The key cannot be derived from it.
  const std::string& fingerprint() const { return fingerprint_; }

 private:
  Number walk(Number number, bool is_forward) const;
  std::uint64_t scramble(int round, std::uint64_t half) const;

  const Number domain_;
  int low_bits_ = 0;
  int high_bits_ = 0;
  std::string fingerprint_;
  mutable std::mutex mutex_;  // OpenSSL lets only one thread at a time use a cipher.
  const std::unique_ptr<evp_cipher_ctx_st, void (*)(evp_cipher_ctx_st*)> cipher_;
};

// Reads the format's key from its file. Errors never repeat what the file holds.
Result<std::string> read_key(const Format& format);

}  // namespace leafd::code
