#pragma once

#include "base/backoff.h"
#include "base/published.h"
#include "base/worker.h"
#include "schemes/code/fingerprints.h"

namespace leafd::code {

// A node's coders, by name. A thread of its own records a format's fingerprint before its first
// code is handed out, and compares the fingerprints with the store's every `refresh`.
//
// The route draws IDs by name, and then asks for their writer by name. So a name keeps a coder that
// has been bound for the life of the process, and no coder that was offered is destroyed sooner.
//
// It is thread-safe, but only one thread may prepare and apply changes.
class Coders {
 public:
  Coders(Fingerprints fingerprints, Duration refresh);

  // Reads the keys and blocklists, compares new fingerprints, and returns what applies the formats.
  // It fails if one differs, or if the store needs an operator. A store that is merely unreachable
  // is retried. Nothing binds until the returned function has run or is destroyed.
  Result<std::function<void()>> prepare(const Formats& formats);

  // These two know only the names of the present settings. The first returns null for any other.
  Coder* find(std::string_view name) const;
  std::vector<std::string> names() const;
  // This one also knows the names that have been removed since they were found.
  Coder& at(std::string_view name) const { return *table_.get()->find(name)->second; }

  // Asks the store on the thread that may block, unless the coder is bound. Only with `binds` does
  // it record a fingerprint that the store lacks.
  void when_checked(Coder& coder, bool binds, const std::function<void(Status)>& done);

 private:
  using Table = std::map<std::string, std::shared_ptr<Coder>, std::less<>>;

  bool is_pinned(const Coder& coder) const;
  // The callers of these three hold the mutex.
  Status check_arrival(const Coder& coder, Status& reached);
  Status confirm(Coder& coder);
  Status bind(Coder& coder);
  Time confirm_all();

  std::mutex mutex_;  // It is held while the store is asked, so no request may wait for it.
  Fingerprints fingerprints_;
  const Duration refresh_;
  Published<Table> table_;
  Backoff backoff_{500ms};
  Worker worker_;
  Task confirmer_{worker_, [this] { return confirm_all(); }};
};

}  // namespace leafd::code
