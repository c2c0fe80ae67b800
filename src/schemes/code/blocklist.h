#pragma once

#include <memory>
#include <vector>

#include "schemes/code/permutation.h"

namespace leafd::code {

// The words that no code may spell. Thread-safe.
class Blocklist {
 public:
  // `lines` is the content of a blocklist_file, and must be UTF-8.
  explicit Blocklist(std::string lines);

  // Whether the number's code has a word anywhere after its prefix.
  bool blocks(const Format& format, Number number) const;

 private:
  std::vector<std::string> words_;  // As codes spell them, in order. None starts with another.
};

using BlocklistPointer = std::shared_ptr<const Blocklist>;

// Reads the format's blocklist_file, and returns null if it has none.
Result<BlocklistPointer> read_blocklist(const Format& format, const Permutation& permutation);

}  // namespace leafd::code
