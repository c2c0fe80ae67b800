#pragma once

#include <map>
#include <string>

#include "base/error.h"

namespace leafd::code {

// A code before it is written as text. The longest codes need more than 64 bits.
__extension__ using Number = unsigned __int128;

enum class Alphabet { digits, base32 };

inline constexpr int longest_code = 24;
// A smaller domain could be mapped out by someone who has seen a moderate number of codes.
inline constexpr Number smallest_domain = 1'000'000;

// One entry of the setting code.formats. A code is the prefix, `length` characters of the alphabet,
// and optionally one more that checks them.
struct Format {
  std::string tag;
  std::string key_file;
  int length = 0;
  Alphabet alphabet = Alphabet::digits;
  std::string prefix;
  bool has_check = false;
  std::string blocklist_file{};

  std::string_view alphabet_name() const;
  // How many codes there are.
  Number domain() const;
  // The tag's IDs from 1 to this one have a code.
  std::int64_t highest_id() const;

  // `number` must be below domain().
  void append(Number number, std::string& text) const;
  // Reads a code as a person typed it. It fails with bad_request.
  Result<Number> read(std::string_view typed) const;
};

// Removes the differences that decoding forgives. `typed` must be UTF-8.
std::string normalise(std::string_view typed, Alphabet alphabet);

using Formats = std::map<std::string, Format, std::less<>>;  // By name.

// The highest ID of each format's tag.
std::map<std::string, std::int64_t> id_limits_of(const Formats& formats);

}  // namespace leafd::code
