#include "schemes/code/coders.h"

namespace leafd::code {
namespace {

bool gives_same_codes(const Coder& a, const Coder& b) {
  return a.format.tag == b.format.tag && a.permutation.fingerprint() == b.permutation.fingerprint();
}

}  // namespace

Coders::Coders(Fingerprints fingerprints, Duration refresh)
    : fingerprints_(std::move(fingerprints)), refresh_(refresh) {
  table_.publish({});
}

Result<std::function<void()>> Coders::prepare(const Formats& formats) {
  Table table = *table_.get();
  std::map<Coder*, BlocklistPointer> offered;
  // Only a format that arrives needs the lock, so an outage does not hold up other reloads.
  const auto lock = std::make_shared<std::unique_lock<std::mutex>>(mutex_, std::defer_lock);
  Status reached;
  for (const auto& [name, format] : formats) {
    const std::string key = TRY(read_key(format));
    const auto fresh = std::make_shared<Coder>(name, format, key);
    std::shared_ptr<Coder>& coder = table[name];
    if (!coder || !gives_same_codes(*coder, *fresh)) coder = fresh;
    offered[coder.get()] = TRY(read_blocklist(format, coder->permutation));
    if (coder->is_offered) continue;
    if (!lock->owns_lock()) lock->lock();
    if (const Status fits = check_arrival(*coder, reached); !fits)
      return bad_setting(fits.error().detail);
  }
  return std::function<void()>([=, this] {
    for (const auto& [name, coder] : *table_.get())
      coder->is_offered = coder->is_offered && offered.contains(coder.get());
    for (const auto& [coder, blocklist] : offered) {
      coder->blocklist.replace(blocklist);
      coder->has_blocklist = blocklist != nullptr;
      if (coder->is_offered) continue;
      coder->is_bound = is_pinned(*coder);
      if (coder->is_bound) fingerprints_.remember_name(*coder);
      coder->health.update(reached);
      coder->is_offered = true;
    }
    table_.publish(table);
    if (!lock->owns_lock()) return;
    confirmer_.run_by(Clock::now() + (reached ? Duration() : backoff_.next_delay()));
    lock->unlock();
  });
}

// The state directory has a fingerprint before its coder is bound, and never loses it.
bool Coders::is_pinned(const Coder& coder) const {
  const Result<bool> known = fingerprints_.was_confirmed(coder);
  return known && *known;
}

// A store that is down should cost one timeout, and not one for each format, so `reached` keeps the
// first outage.
Status Coders::check_arrival(const Coder& coder, Status& reached) {
  TRY(fingerprints_.was_confirmed(coder));
  const Table& running = *table_.get();
  if (const auto former = running.find(coder.name);
      former != running.end() && former->second.get() != &coder && is_pinned(*former->second)) {
    return bad_setting(
        "code {} has issued codes from tag {}, and another tag could repeat them; give the new tag "
        "a new name, with another prefix or length",
        in_quotes(coder.name), in_quotes(former->second->format.tag));
  }
  TRY(fingerprints_.check_name(coder));
  if (reached) reached = fingerprints_.compare(coder).status();
  const bool is_final = reached.failed_with(ErrorCode::layout_mismatch) || reached.needs_operator();
  return is_final ? reached : Status();
}

Coder* Coders::find(std::string_view name) const {
  const Table& table = *table_.get();
  const auto found = table.find(name);
  return found != table.end() && found->second->is_offered ? found->second.get() : nullptr;
}

std::vector<std::string> Coders::names() const {
  std::vector<std::string> names;
  for (const auto& [name, coder] : *table_.get()) {
    if (coder->is_offered) names.push_back(name);
  }
  return names;
}

void Coders::when_checked(Coder& coder, bool binds, const std::function<void(Status)>& done) {
  if (coder.is_bound) return done({});
  worker_.post_at(Clock::now(), [=, this, &coder] {
    const std::lock_guard lock(mutex_);
    if (!coder.is_bound && coder.health.status())
      coder.health.update(binds ? bind(coder) : confirm(coder));
    if (!coder.access()) confirmer_.run_by(Clock::now() + backoff_.next_delay());
    done(coder.access());
  });
}

Status Coders::confirm(Coder& coder) {
  const Result<bool> is_recorded = fingerprints_.compare(coder);
  if (is_recorded.failed_with(ErrorCode::layout_mismatch)) coder.is_bound = false;
  TRY(is_recorded.status());
  if (*is_recorded == coder.is_bound) {
    coder.was_missing = false;
    return {};
  }
  // A record that has vanished is put back only at the second look. A dump may be loading, and
  // would fail if its own row were there already.
  coder.was_missing = coder.is_bound && !coder.was_missing;
  return coder.was_missing ? Status() : bind(coder);
}

Status Coders::bind(Coder& coder) {
  // A request that waited through a reload must not bind the format that the reload corrected.
  if (!coder.is_offered) return Error{ErrorCode::overloaded, "the format has just changed; retry"};
  Status recorded = fingerprints_.record(coder);
  if (recorded || recorded.failed_with(ErrorCode::layout_mismatch))
    coder.is_bound = static_cast<bool>(recorded);
  return recorded;
}

Time Coders::confirm_all() {
  const std::lock_guard lock(mutex_);
  bool is_waiting = false;
  for (const auto& [name, coder] : *table_.get()) {
    if (!coder->is_offered) continue;
    const Status confirmed = confirm(*coder);
    coder->health.update(confirmed);
    is_waiting = is_waiting || (!confirmed && is_outage(confirmed.error()));
  }
  if (!is_waiting) backoff_.reset();
  return Clock::now() + (is_waiting ? backoff_.next_delay() : refresh_);
}

}  // namespace leafd::code
