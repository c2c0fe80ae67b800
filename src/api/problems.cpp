#include "api/problems.h"

#include <algorithm>

namespace leafd::api {

bool Problem::is_by_caller() const {
  using enum ErrorCode;
  if (error.code == unknown_tag || error.code == disabled) return is_invented;
  return error.code <= not_found || error.code == lock_held || error.code == not_holder;
}

void Problems::note_refusal(const Subject& subject, bool is_known, const Error& error, Moment now) {
  const Problem arrival{.scheme = subject.scheme,
                        .name = std::string(subject.name),
                        .error = error,
                        .is_cleared = true,
                        .is_invented = !is_known};
  const Problem::Key key = arrival.key();
  const std::lock_guard lock(mutex_);
  ++counts_[{subject.scheme, public_name(error.code)}];
  Entries& entries = kinds_[{arrival.is_invented, arrival.is_by_caller()}];
  if (!entries.contains(key)) {
    drop_expired(entries, now.steady);
    const bool is_failure = is_known && !arrival.is_by_caller();
    if (entries.size() >= (is_failure ? most_failures : most_of_other_kinds))
      drop_least_urgent(entries);
  }
  Entry& entry = entries.try_emplace(key, Entry{arrival}).first->second;
  const bool is_new = entry.last + lifetime < now.steady;
  if (is_new || entry.is_cleared) entry.since_ms = now.unix_ms;
  entry.refusals = is_new ? 1 : entry.refusals + 1;
  entry.error = error;
  entry.last = now.steady;
  set_cleared(entry, true);  // The next two decide where it is counted.
  entry.is_read_only = subject.is_read_only;
  entry.ends_with_any_name = subject.name.empty() || (subject.is_any_name && !entry.is_by_caller());
  set_cleared(entry, false);
}

// A name that is refused again and again, as a typing error in a program is, outlasts those that
// are tried once.
void Problems::drop_least_urgent(Entries& entries) {
  const auto least = std::ranges::min_element(entries, {}, [](const auto& entry) {
    return std::pair(entry.second.urgency(), entry.second.last);
  });
  set_cleared(least->second, true);
  entries.erase(least);
}

void Problems::drop_expired(Entries& entries, Time now) {
  for (auto entry = entries.begin(); entry != entries.end();) {
    const bool has_expired = entry->second.last + lifetime < now;
    if (has_expired) set_cleared(entry->second, true);
    entry = has_expired ? entries.erase(entry) : std::next(entry);
  }
}

void Problems::clear(const Subject& subject) {
  bool may_clear = open_like({server_scheme, ""}) > 0;
  for (const std::string_view name : {subject.name, std::string_view()}) {
    for (const bool is_read_only : {true, subject.is_read_only})
      may_clear = may_clear || open_like({subject.scheme, name, is_read_only}) > 0;
  }
  if (!may_clear) return;
  const std::lock_guard lock(mutex_);
  for (auto& [kind, entries] : kinds_) {
    for (auto& [key, entry] : entries) {
      const bool is_like = entry.scheme == subject.scheme &&
                           (entry.ends_with_any_name || entry.name == subject.name) &&
                           (entry.is_read_only || !subject.is_read_only);
      if (is_like || entry.scheme == server_scheme) set_cleared(entry, true);
    }
  }
}

void Problems::set_cleared(Entry& entry, bool is_cleared) {
  if (std::exchange(entry.is_cleared, is_cleared) == is_cleared) return;
  const std::string_view name = entry.ends_with_any_name ? std::string_view() : entry.name;
  open_ += is_cleared ? -1 : 1;
  open_like({entry.scheme, name, entry.is_read_only}) += is_cleared ? -1 : 1;
}

std::atomic<int>& Problems::open_like(const Subject& subject) {
  const std::hash<std::string_view> hash;
  const std::size_t both = hash(subject.scheme) * 31 + hash(subject.name);
  return open_by_hash_.at((both + (subject.is_read_only ? 1 : 0)) % open_by_hash_.size());
}

std::vector<Problem> Problems::list(std::vector<Problem> standing, Moment now) {
  std::map<Problem::Key, Problem> recent;
  std::unique_lock lock(mutex_);
  for (auto& [kind, entries] : kinds_) {
    drop_expired(entries, now.steady);
    recent.insert(entries.begin(), entries.end());
  }
  lock.unlock();

  const std::lock_guard listing_lock(listing_mutex_);
  const std::map<Problem::Key, std::int64_t> former = std::exchange(standing_since_, {});
  std::vector<Problem> all;
  for (Problem& problem : standing) {
    Problem::Key key = problem.key();
    if (standing_since_.contains(key)) continue;
    problem.is_standing = true;
    problem.since_ms = former.contains(key) ? former.at(key) : now.unix_ms;
    // What callers were told is the more exact.
    if (const auto refused = recent.extract(key); refused && !refused.mapped().is_cleared) {
      problem.error = refused.mapped().error;
      problem.refusals = refused.mapped().refusals;
      problem.since_ms = std::min(problem.since_ms, refused.mapped().since_ms);
    }
    standing_since_.emplace(std::move(key), problem.since_ms);
    all.push_back(std::move(problem));
  }
  for (auto& [key, problem] : recent) all.push_back(std::move(problem));
  std::ranges::stable_sort(all, std::greater(), &Problem::urgency);
  return all;
}

Problems::Counts Problems::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

}  // namespace leafd::api
