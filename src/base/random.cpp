#include "base/random.h"

#include <unistd.h>

#include <array>

#include "base/check.h"

namespace leafd {

std::uint64_t secure_random() {
  thread_local std::array<std::uint64_t, 32> words;  // The most that one call gives.
  thread_local std::size_t left = 0;
  if (left == 0) {
    check(::getentropy(words.data(), sizeof(words)) == 0, "the system gives random bytes");
    left = words.size();
  }
  return words.at(--left);
}

}  // namespace leafd
