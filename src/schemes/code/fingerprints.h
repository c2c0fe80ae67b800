#pragma once

#include <memory>
#include <vector>

#include "base/state_file.h"
#include "schemes/code/coder.h"

namespace leafd::code {

// Records which format and key each tag's codes are made with, beside the tag's counter. Two keys
// on one counter would give the same code twice. Calls block, and only one thread at a time may use
// an instance.
class FingerprintStore {
 public:
  virtual ~FingerprintStore() = default;

  virtual Result<std::optional<std::string>> read(const std::string& tag) = 0;
  // Does nothing if the tag has a fingerprint already.
  virtual Status add(const std::string& tag, const std::string& fingerprint) = 0;
};

// Compares a node's fingerprints with those in its state directory and in every store of counters.
// The functions fail with layout_mismatch if one differs. Calls block. Not thread-safe.
class Fingerprints {
 public:
  using Stores = std::vector<std::unique_ptr<FingerprintStore>>;
  Fingerprints(Stores stores, StatePointer state)
      : stores_(std::move(stores)), state_(std::move(state)) {}

  // Returns whether every store has confirmed the coder's fingerprint before. It does no I/O.
  Result<bool> was_confirmed(const Coder& coder) const;
  // Returns whether every store has it now. It writes nothing.
  Result<bool> compare(const Coder& coder);
  // Adds it to the stores that have none, and then to the state directory, with the coder's name.
  Status record(const Coder& coder);

  // Fails if the name is remembered with another tag, whose codes this coder could repeat.
  Status check_name(const Coder& coder) const;
  // Only for a coder whose fingerprint is recorded, so that a mistake can be corrected until then.
  void remember_name(const Coder& coder);

 private:
  Stores stores_;
  StatePointer state_;
};

}  // namespace leafd::code
