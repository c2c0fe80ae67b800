#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "base/clock.h"
#include "base/error.h"

namespace leafd::api {

// Something for which a node has refused a caller, or would.
struct Problem {
  std::string_view scheme;  // It must last as long as the program.
  std::string name;         // Empty if it concerns no single name.
  Error error;
  std::int64_t since_ms = 0;  // In Unix milliseconds.
  std::int64_t refusals = 0;
  bool is_cleared = false;   // A caller has been served since.
  bool is_standing = false;  // The scheme knows that it would refuse the next caller too.

  bool is_invented = false;  // The scheme does not know the name.

  using Key = std::tuple<std::string_view, std::string, std::string_view>;
  Key key() const { return {scheme, name, public_name(error.code)}; }
  // Whether callers cause it, as by a bad request or by asking for a lock that is held.
  bool is_by_caller() const;
  // Higher for a problem that an operator should see first.
  auto urgency() const { return std::tuple(!is_cleared, !is_by_caller(), refusals); }
};

// What a refusal is filed under if no scheme has seen the request.
inline constexpr std::string_view server_scheme = "http";

// The one record of what is going wrong for a node's callers. /api/status, the metrics and the
// dashboard all read it. The Api owns it, and it is thread-safe.
class Problems {
 public:
  static constexpr Duration lifetime = 1min;
  // Invented names and callers' mistakes have room of their own, so neither can push out a failure
  // of a real name, or the other.
  static constexpr std::size_t most_failures = 200;
  static constexpr std::size_t most_of_other_kinds = 20;

  // What a request asked for. A success clears the problems of requests like it.
  struct Subject {
    std::string_view scheme;
    std::string_view name;
    bool is_read_only = false;  // Such a request may succeed while no IDs can be issued.
    bool is_any_name = false;   // The scheme takes any name, and an outage is the same for all.
  };

  void note_refusal(const Subject& subject, bool is_known, const Error& error, Moment now);

  // This takes no lock unless it has a problem to clear, or one with the same hash is open.
  void note_success(const Subject& subject) {
    if (open_.load(std::memory_order_relaxed) > 0) clear(subject);
  }

  // Returns the refusals of the last minute together with `standing`, which is what the schemes
  // know that they would refuse. The most urgent come first.
  std::vector<Problem> list(std::vector<Problem> standing, Moment now);

  // Since the node started, by scheme and code.
  using Counts = std::map<std::pair<std::string_view, std::string_view>, std::int64_t>;
  Counts counts() const;

 private:
  struct Entry : Problem {
    Time last = long_ago;
    bool is_read_only = false;
    bool ends_with_any_name = false;  // A success under any name of its scheme clears it.
  };
  using Entries = std::map<Problem::Key, Entry>;

  void clear(const Subject& subject);
  void set_cleared(Entry& entry, bool is_cleared);
  void drop_expired(Entries& entries, Time now);
  void drop_least_urgent(Entries& entries);
  std::atomic<int>& open_like(const Subject& subject);

  // These count the entries that are not cleared. They change only under the lock.
  std::atomic<int> open_ = 0;
  std::array<std::atomic<int>, 8192> open_by_hash_{};

  mutable std::mutex mutex_;                        // Guards the next group.
  std::map<std::pair<bool, bool>, Entries> kinds_;  // By Problem::is_invented and is_by_caller().
  Counts counts_;

  std::mutex listing_mutex_;
  std::map<Problem::Key, std::int64_t> standing_since_;
};

}  // namespace leafd::api
