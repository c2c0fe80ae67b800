#pragma once

#include <functional>
#include <string>
#include <utility>
#include <variant>

namespace leafd {

enum class ErrorCode {
  bad_request,
  unauthorized,
  forbidden,
  not_found,
  disabled,
  unknown_tag,
  exhausted,
  bad_tag_row,
  store_behind,
  layout_mismatch,
  lock_held,
  not_holder,
  clock_behind,
  lease_lost,
  store_unavailable,
  not_primary,  // The server answers, but is not one to write to.
  row_locked,   // The server answers, but another transaction holds what is needed.
  overloaded,
  misconfigured,  // Needs a person: it stops a start, and is an outage to a running node.
};

struct Error {
  ErrorCode code;
  std::string detail;  // The cause and the remedy. Callers see it, so it never holds a password.
};

// An outage is the lack of an answer, and is worth waiting out. Any other error is a refusal.
inline bool is_outage(const Error& error) {
  return error.code == ErrorCode::store_unavailable || error.code == ErrorCode::not_primary ||
         error.code == ErrorCode::row_locked || error.code == ErrorCode::misconfigured;
}

inline Error too_many_waiting() {
  return {ErrorCode::overloaded,
          "too many requests are waiting; retry, or raise segment.max_waiting"};
}

// A value, or the expected failure that took its place.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(T value) : state_(std::move(value)) {}
  Result(Error error) : state_(std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<T>(state_); }
  const T& operator*() const { return std::get<T>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }

  const Error& error() const { return std::get<Error>(state_); }
  bool failed_with(ErrorCode code) const { return !*this && error().code == code; }

 private:
  std::variant<T, Error> state_;
};

// The result of work that yields no value. `return {};` is success.
using Status = Result<std::monostate>;

// Receives an outcome, exactly once. It may run on any thread and under a lock, so it must only
// hand the outcome over.
template <typename T>
using Completion = std::function<void(Result<T>)>;

}  // namespace leafd
