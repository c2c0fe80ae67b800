#pragma once

#include <atomic>
#include <memory>

#include "base/text.h"

namespace leafd {

// What to do about a row that another transaction has locked.
enum class OnLock { wait, pass_over };

// Limits how many calls at a time wait for a locked row. Further calls pass over such a row, so
// that some workers are always free for other tags. Copies share the limit. Thread-safe.
class LockWaits {
 public:
  explicit LockWaits(std::int64_t most)
      : left_(std::make_shared<std::atomic<std::int64_t>>(most)) {}

  // Returns call(on_lock). Only a call for a single tag may wait, so that one tag cannot delay
  // others.
  template <typename Call>
  auto run(std::size_t tags, Call call) const {
    const bool may_wait = --*left_ >= 0 && tags == 1;
    if (!may_wait) ++*left_;
    auto outcome = call(may_wait ? OnLock::wait : OnLock::pass_over);
    if (may_wait) ++*left_;
    return outcome;
  }

 private:
  std::shared_ptr<std::atomic<std::int64_t>> left_;
};

inline Error row_is_locked(std::string_view tag) {
  return {
      ErrorCode::row_locked,
      "another transaction holds the row of tag {}, or has just deleted it; end that transaction",
      in_quotes(tag)};
}

}  // namespace leafd
