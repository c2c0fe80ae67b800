#include "simulation/fake_database.h"

namespace leafd::test {

std::optional<TagRow> FakeDatabase::row(const std::string& tag) const {
  const auto found = contents.rows.find(tag);
  return found == contents.rows.end() ? std::nullopt : std::optional(found->second);
}

Stamp FakeDatabase::stamp(const std::string& tag) const {
  const auto found = contents.stamps.find(tag);
  if (found == contents.stamps.end()) return {.match = Stamp::Match::missing};
  auto [named, stamp] = found->second;
  stamp.match = named == table ? Stamp::Match::current : Stamp::Match::other_table;
  if (named.origin != table.origin) stamp.match = Stamp::Match::other_server;
  return stamp;
}

std::optional<Range> FakeDatabase::reserve(const Claim& claim) {
  const auto found = contents.rows.find(claim.tag);
  if (found == contents.rows.end()) return std::nullopt;
  std::int64_t& max_id = found->second.max_id;
  const std::int64_t end =
      claim.clock_limit ? std::min(floor_time(unix_us), *claim.clock_limit) : max_id + claim.count;
  if (max_id < claim.lowest || max_id >= end) return std::nullopt;
  const std::int64_t first = std::exchange(max_id, end);
  return Range{first, end - first};
}

void FakeDatabase::lift(const Lift& lift, const Table& read) {
  const auto found = contents.rows.find(lift.tag);
  if (found == contents.rows.end()) return;
  found->second.max_id = std::max(found->second.max_id, lift.to);
  if (lift.renewal && lift.renewal->replaces == stamp(lift.tag).renewal)
    contents.stamps[lift.tag] = {read, lift.renewal->stamp};
}

void FakeDatabase::write_stamp(const std::string& tag, const Table& read) {
  contents.stamps.try_emplace(tag, StoredStamp{read, {}});
}

void FakeDatabase::rewind(Rewind kind, const Contents& backup) {
  contents.rows = backup.rows;
  if (kind == Rewind::rows_alone) return;
  contents.stamps = backup.stamps;
  if (kind == Rewind::reload) {
    ++table.incarnation;
    settles_in = 1200ms;
    return;
  }
  if (kind != Rewind::proxied_promotion) ++restarts;
  if (kind == Rewind::snapshot) return;
  former_primary =
      std::exchange(table.origin, kind == Rewind::failback ? former_primary : ++newest_origin);
}

void FakeDatabase::pass(Duration time) {
  unix_us += time / 1us;
  settles_in -= std::min(settles_in, time);
}

}  // namespace leafd::test
