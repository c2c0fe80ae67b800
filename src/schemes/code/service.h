#pragma once

#include <atomic>

#include "base/backoff.h"
#include "base/health.h"
#include "base/worker.h"
#include "schemes/code/fingerprints.h"
#include "schemes/code/permutation.h"
#include "schemes/scheme.h"

namespace leafd::code {

// The scheme of unguessable codes. It draws IDs from an ordinary tag, and writes each as a code. A
// thread of its own records a format's fingerprint before its first code is handed out, and
// compares the fingerprints with the store's every `refresh`.
class Service final : public Scheme {
 public:
  // `segments` must serve the formats' tags, and outlive every request to this scheme.
  Service(Scheme& segments, Fingerprints fingerprints, Duration refresh)
      : segments_(segments), fingerprints_(std::move(fingerprints)), refresh_(refresh) {}

  // Reads the keys, and compares the fingerprints for the first time. It fails if one differs, or
  // if the store needs an operator. A store that is merely unreachable is retried.
  Status start(const Formats& formats);

  SchemeStatus status() const override;
  std::vector<std::string> counter_names() const override;
  std::optional<CounterStatus> counter(std::string_view name) const override;
  Status check_key(std::string_view name) const override;
  std::optional<Ids> try_draw(std::string_view name, std::int64_t count) override;
  void draw(const Draw& request, const Completion<Ids>& done) override;
  KeepTime keep_time(std::string_view name) override;
  IdWriter writer_for(std::string_view name) override;
  // The only command is `decode`.
  Result<Command> parse_command(std::string_view verb, const std::string& name,
                                std::string_view query) override;

 private:
  struct Coder {
    Coder(const std::string& name, Format own_format, std::string_view key);

    // Fails unless the format may be used.
    Status access() const { return is_bound ? Status() : health.status(); }

    const Format format;
    const Permutation permutation;
    std::atomic<bool> is_bound = false;  // Its fingerprint is the recorded one.
    Health health;                       // The outcome of the last comparison.
    bool was_missing = false;            // The last comparison found no record in a store.
  };

  Status confirm(Coder& coder);
  Status bind(Coder& coder);
  Time confirm_all();

  Scheme& segments_;
  Fingerprints fingerprints_;
  const Duration refresh_;
  std::map<std::string, Coder, std::less<>> coders_;  // By name. It is fixed after start().
  std::atomic<std::int64_t> issued_ = 0;
  Backoff backoff_{500ms};
  Worker worker_;
  Task confirmer_{worker_, [this] { return confirm_all(); }};
};

}  // namespace leafd::code
