#include "schemes/serial/database_store.h"

namespace leafd::serial {
namespace {

using Source = Catalog::Source;

// This bounds the queries that invented names can cost.
constexpr Duration shortest_lookup_interval = 100ms;

// Whether a request should wait for this to pass. A full counter is `overloaded` only if its period
// is a second.
bool will_pass(const Error& error) {
  return error.code == ErrorCode::overloaded ||
         (is_outage(error) && !Status(error).needs_operator());
}

void set_outcome(Batch& batch, std::size_t request, const std::optional<Result<Ids>>& outcome) {
  if (outcome && !*outcome && will_pass(outcome->error())) {
    batch.delay = outcome->error();
  } else {
    batch.outcomes[request] = outcome;
  }
}

}  // namespace

DatabaseStore::Watched::Watched(const std::string& name, Catalog::Entry own,
                                CounterContext& context)
    : entry(std::move(own)),
      counter(name, *entry.format, context, /*is_own_format=*/entry.source != Source::database) {}

DatabaseStore::DatabaseStore(const Options& options, Catalog& catalog, CounterContext context,
                             Worker& thread)
    : options_(options),
      catalog_(catalog),
      context_(std::move(context)),
      verifier_(thread, [this] { return verify_next(); }) {
  for (const auto& [name, format] : options.formats) watch(name, format, Source::settings);
  const std::vector<std::string> remembered = remembered_from_database(*context_.state);
  const auto is_unknown = [&](const std::string& name) { return !counters_.contains(name); };
  if (shares_formats() && std::ranges::any_of(remembered, is_unknown)) take_stored_formats();
  for (const std::string& name : remembered) {
    if (is_unknown(name)) watch(name, options.usual, Source::state);
  }
  // A database that does not answer should delay the start by one timeout, not by one per name.
  const Time deadline = Clock::now() + 1s;
  for (const auto& [name, watched] : counters_) {
    if (Clock::now() < deadline) verify(name);
  }
  if (!counters_.empty() || shares_formats()) verifier_.run_by(Clock::now());
}

void DatabaseStore::watch(const std::string& name, const Format& format, Source source) {
  if (format.is_in_db) {
    context_.guard->watch_serial(name);
    has_names_ = true;
  }
  counters_.erase(name);
  Watched& watched =
      counters_.try_emplace(name, name, catalog_.set(name, format, source), context_).first->second;
  watched.entry.standing->access.update(watched.counter.check_store());
}

void DatabaseStore::draw(std::span<Batch> batches) {
  for (Batch& batch : batches) {
    if (find_format(batch)) serve(batch);
  }
}

// Returns false if the name has none in the database, and then answers what requests it can.
bool DatabaseStore::find_format(Batch& batch) {
  const auto is_known = [&] { return (batch.format = catalog_.format_of(batch.name))->is_in_db; };
  if (is_known()) return true;
  if (Clock::now() >= formats_read_at_ + shortest_lookup_interval) take_stored_formats();
  if (is_known()) return true;

  const std::optional<Catalog::Entry> entry = catalog_.find(batch.name);
  for (std::size_t i = 0; i < batch.requests.size(); ++i) {
    // Another node may have stored the format since the last reading.
    if (batch.requests[i].arrived > formats_read_at_) continue;
    Status refusal = formats_read_.needs_operator() ? Status() : formats_read_;
    if (refusal && entry) refusal = entry->standing->access.status();
    if (refusal && context_.is_on_redis)
      refusal = check_request(batch.requests[i], batch.name, *batch.format);
    set_outcome(batch, i, refusal ? unknown_serial(batch.name, catalog_) : refusal.error());
  }
  return false;
}

void DatabaseStore::serve(Batch& batch) {
  // The format may have arrived, or changed, while a request waited.
  std::vector<Request> requests;
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < batch.requests.size(); ++i) {
    const Request& request = batch.requests[i];
    if (request.count == 0) {
      batch.outcomes[i] = Ids();
    } else if (const Status fits = check_request(request, batch.name, *batch.format); !fits) {
      batch.outcomes[i] = fits.error();
    } else {
      requests.push_back(request);
      places.push_back(i);
    }
  }
  if (requests.empty()) return;
  Watched& watched = counters_.at(batch.name);
  const Result<Outcomes> outcomes = watched.counter.draw(requests);
  note(batch.name, outcomes.status());
  if (!watched.is_published) watched.next_verification = long_ago;
  verifier_.run_by(watched.next_verification);
  for (std::size_t i = 0; i < places.size(); ++i)
    set_outcome(batch, places[i], outcomes ? outcomes->at(i) : outcomes.error());
}

// A fleet that uses no serials costs the database no query, and needs no right to their tables.
bool DatabaseStore::may_have_stored_formats() const {
  return shares_formats() &&
         (has_names_ || !counters_.empty() ||
          std::ranges::any_of(context_.guard->fleet().nodes, &guard::Heartbeat::has_serials));
}

void DatabaseStore::take_stored_formats() {
  const Time began = Clock::now();
  const Result<StoredFormats> stored = context_.tables->read_formats();
  formats_read_at_ = began;
  formats_read_ = stored.status();
  if (!stored) return;
  for (const auto& [name, row] : *stored) {
    const auto known = counters_.find(name);
    if (known != counters_.end() && known->second.entry.source == Source::settings) {
      if (!row.adjustments) known->second.is_published = false;
    } else if (const std::optional<Format> format = row.format();
               format && (known == counters_.end() || *known->second.entry.format != *format)) {
      logger().info("serial {} has its format from the database", in_quotes(name));
      watch(name, *format, Source::database);
    }
  }
}

bool DatabaseStore::has_formats(const Formats& formats) const {
  Formats own;
  for (const auto& [name, entry] : catalog_.all()) {
    if (entry.source == Source::settings) own[name] = *entry.format;
  }
  return own == formats;
}

Status DatabaseStore::check_formats(const Formats& formats) {
  for (const auto& [name, format] : formats) {
    if (counters_.contains(name) && *counters_.at(name).entry.format == format) continue;
    TRY(SerialCounter(name, format, context_).check_format());
  }
  return {};
}

void DatabaseStore::set_formats(const Formats& formats) {
  for (const auto& [name, entry] : catalog_.all()) {
    if (entry.source != Source::settings || formats.contains(name)) continue;
    if (entry.format->is_in_db) {
      watch(name, *entry.format, Source::database);
    } else {
      counters_.erase(name);
      catalog_.remove(name);
    }
  }
  for (const auto& [name, format] : formats) {
    const std::optional<Catalog::Entry> known = catalog_.find(name);
    if (known && known->source == Source::settings && *known->format == format) continue;
    watch(name, format, Source::settings);
    verify(name);
  }
  verifier_.run_by(Clock::now());
}

void DatabaseStore::verify(const std::string& name) {
  Watched& watched = counters_.at(name);
  const Format& format = *watched.entry.format;
  Status outcome = watched.counter.verify();
  if (outcome && !watched.is_published && format.is_in_db &&
      watched.entry.source == Source::settings)
    outcome = context_.tables->write_adjustments(name, adjustments_of(format));
  watched.is_published = watched.is_published || outcome;
  note(name, outcome);
}

// It does one thing in each run, so that draws get their turn, and the thread can be stopped.
Time DatabaseStore::verify_next() {
  const Time now = Clock::now();
  if (now >= formats_read_at_ + options_.refresh && may_have_stored_formats()) {
    take_stored_formats();
    // A reading that has timed out must not be all that this thread does.
    formats_read_at_ = formats_read_ ? formats_read_at_ : Clock::now();
    return Clock::now();
  }
  const auto next = std::ranges::min_element(
      counters_, {}, [](const auto& entry) { return entry.second.next_verification; });
  if (next == counters_.end() || next->second.next_verification > now)
    return std::min(next == counters_.end() ? never : next->second.next_verification, now + 1s);
  verify(next->first);
  return Clock::now();
}

void DatabaseStore::note(const std::string& name, const Status& outcome) {
  Watched& watched = counters_.at(name);
  const Format& format = *watched.entry.format;
  Catalog::Standing& standing = *watched.entry.standing;
  const bool is_refusal = !outcome && !is_outage(outcome.error());
  if (format.is_in_db) health_.update(is_refusal ? Status() : outcome);
  if (outcome || is_refusal)
    standing.access.update(outcome ? watched.counter.check_series() : outcome);
  if (const auto last = watched.counter.last_read()) standing.usage.note(format, *last);
  watched.next_verification = Clock::now() + (outcome ? options_.refresh : 500ms);
}

Error unknown_serial(std::string_view name, const Catalog& catalog) {
  if (catalog.is_empty()) return serials_off();
  return {ErrorCode::unknown_tag, "there is no serial {}; add it to serial.formats",
          in_quotes(name)};
}

}  // namespace leafd::serial
