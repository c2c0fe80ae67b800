#include "schemes/code/permutation.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>
#include <boost/endian/conversion.hpp>

#include "base/check.h"
#include "base/file.h"
#include "base/text.h"

namespace leafd::code {
namespace {

constexpr int rounds = 10;
constexpr std::size_t shortest_key = 24;  // This is 128 bits in base 64.
constexpr std::size_t largest_key_kib = 64;

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

// The tag is part of the message, so that two formats with one key get unrelated codes.
Digest derive(std::string_view purpose, const Format& format, std::string_view key) {
  const std::string message = fmt::format("leafd code 1 {} {} {} {}", purpose,
                                          format.alphabet_name(), format.length, format.tag);
  Digest digest{};
  const bool is_done = HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
                            reinterpret_cast<const unsigned char*>(message.data()), message.size(),
                            digest.data(), nullptr) != nullptr;
  check(is_done, "OpenSSL computes an HMAC");
  return digest;
}

std::uint64_t lowest_bits(int bits, Number number) {
  return static_cast<std::uint64_t>(number) & ((std::uint64_t{1} << bits) - 1);
}

}  // namespace

Permutation::Permutation(const Format& format, std::string_view key)
    : domain_(format.domain()), cipher_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free) {
  int bits = 0;
  while ((Number{1} << bits) < domain_) ++bits;
  low_bits_ = bits / 2;
  high_bits_ = bits - low_bits_;

  const Digest aes_key = derive("cipher", format, key);
  check(EVP_EncryptInit_ex(cipher_.get(), EVP_aes_256_ecb(), nullptr, aes_key.data(), nullptr) == 1,
        "OpenSSL sets up AES");
  fingerprint_ =
      fmt::format("alphabet={} length={} check={} prefix={} key={:016x}", format.alphabet_name(),
                  format.length, format.has_check, in_quotes(format.prefix),
                  boost::endian::load_big_u64(derive("fingerprint", format, key).data()));
}

// The network shuffles all numbers of so many bits. Repeating it until the result is in the domain
// gives a shuffle of the domain, and takes fewer than two passes on average.
Number Permutation::walk(Number number, bool is_forward) const {
  const std::lock_guard lock(mutex_);
  std::uint64_t high = lowest_bits(high_bits_, number >> low_bits_);
  std::uint64_t low = lowest_bits(low_bits_, number);
  do {
    for (int step = 0; step < rounds; ++step) {
      const int round = is_forward ? step : rounds - 1 - step;
      if (round % 2 == 0) {
        high ^= lowest_bits(high_bits_, scramble(round, low));
      } else {
        low ^= lowest_bits(low_bits_, scramble(round, high));
      }
    }
    number = Number{high} << low_bits_ | low;
  } while (number >= domain_);
  return number;
}

std::uint64_t Permutation::scramble(int round, std::uint64_t half) const {
  std::array<unsigned char, 16> block{};
  boost::endian::store_big_u64(&block.at(0), round);
  boost::endian::store_big_u64(&block.at(8), half);
  check(EVP_Cipher(cipher_.get(), block.data(), block.data(), block.size()) > 0,
        "OpenSSL encrypts a block");
  return boost::endian::load_big_u64(block.data());
}

Result<std::string> read_key(const Format& format) {
  const Result<std::string> content = read_file(format.key_file, largest_key_kib);
  if (!content) return bad_setting("a key_file of code.formats: " + content.error().detail);
  if (const std::string_view key = trim(*content); key.size() >= shortest_key)
    return std::string(key);
  return bad_setting(
      "the key in {} is too short: it needs {} bytes or more; make one with `openssl rand "
      "-hex 32`",
      in_quotes(format.key_file), shortest_key);
}

}  // namespace leafd::code
