#include "schemes/serial/database_store.h"

#include "base/text.h"

namespace leafd::serial {
namespace {

// Whether a request should wait for this to pass. A full counter is `overloaded` only if its period
// is a second.
bool will_pass(const Error& error) {
  return error.code == ErrorCode::overloaded ||
         (is_outage(error) && !Status(error).needs_operator());
}

}  // namespace

DatabaseStore::Watched::Watched(const std::string& name, const Format& format,
                                CounterContext& context)
    : counter(name, format, context),
      access(fmt::format("serial {} is refused", in_quotes(name)),
             fmt::format("serial {} is served again", in_quotes(name)), spdlog::level::err) {
  access.update(counter.check_store());
}

DatabaseStore::DatabaseStore(const Options& options, CounterContext context, Usages& usages,
                             Worker& thread)
    : options_(options),
      usages_(usages),
      context_(std::move(context)),
      verifier_(thread, [this] { return verify_next(); }) {
  for (const auto& [name, format] : options.formats)
    counters_.try_emplace(name, name, format, context_);
  for (const auto& [name, entry] : context_.state->entries("serials")) {
    if (!entry.ends_with(redis_fingerprint))
      counters_.try_emplace(name, name, options.usual, context_);
  }
  // A database that does not answer should delay the start by one timeout, not by one per name.
  const Time deadline = Clock::now() + 1s;
  for (auto& [name, watched] : counters_) {
    if (Clock::now() < deadline) note(name, watched.counter.verify());
  }
  if (!counters_.empty()) verifier_.run_by(Clock::now());
}

void DatabaseStore::draw(std::span<Batch> batches) {
  for (Batch& batch : batches) {
    const Result<Outcomes> outcomes = counters_.at(batch.name).counter.draw(batch.requests);
    note(batch.name, outcomes.status());
    if (!outcomes) verifier_.run_by(counters_.at(batch.name).next_verification);
    for (std::size_t i = 0; i < batch.requests.size(); ++i) {
      const std::optional<Result<Ids>> outcome = outcomes ? outcomes->at(i) : outcomes.error();
      if (outcome && !*outcome && will_pass(outcome->error())) {
        batch.delay = outcome->error();
      } else {
        batch.outcomes[i] = outcome;
      }
    }
  }
}

// It verifies one counter in each run, so that draws get their turn, and the thread can be stopped.
Time DatabaseStore::verify_next() {
  auto& [name, watched] = *std::ranges::min_element(
      counters_, {}, [](const auto& entry) { return entry.second.next_verification; });
  if (watched.next_verification > Clock::now()) return watched.next_verification;
  note(name, watched.counter.verify());
  return Clock::now();
}

void DatabaseStore::note(const std::string& name, const Status& outcome) {
  Watched& watched = counters_.at(name);
  const bool is_refusal = !outcome && !is_outage(outcome.error());
  if (options_.format_of(name).is_in_db) health_.update(is_refusal ? Status() : outcome);
  if (outcome || is_refusal) watched.access.update(outcome);
  if (const auto last = watched.counter.last_read())
    usages_.at(name).note(options_.format_of(name), *last);
  watched.next_verification = Clock::now() + (outcome ? options_.refresh : 500ms);
}

Status DatabaseStore::access(std::string_view name) const {
  const auto found = counters_.find(name);
  return found == counters_.end() ? Status() : found->second.access.status();
}

}  // namespace leafd::serial
