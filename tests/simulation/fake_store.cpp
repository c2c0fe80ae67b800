#include "simulation/fake_store.h"

namespace leafd::test {
namespace {

Error no_answer() {
  return {ErrorCode::store_unavailable, "timeout"};
}

Error locked_row() {
  return {ErrorCode::row_locked, "the row is locked"};
}

}  // namespace

bool FakeStore::begin() {
  let_others_run();
  if (std::exchange(restarts_, database_.restarts) != database_.restarts) ++connection_;
  fate_ = next_fate();
  if (fate_ != Fate::answered) restarts_ = -1;
  return fate_ == Fate::answered || fate_ == Fate::lost_reply;
}

bool FakeStore::go_on() {
  let_others_run();
  return restarts_ == database_.restarts;
}

void FakeStore::end() {
  view_ = {.origin = database_.table.origin,
           .incarnation = database_.table.incarnation,
           .connection = connection_,
           .is_settling = database_.settles_in > 0s,
           .unix_us = database_.unix_us};
  let_others_run();
}

void FakeStore::add_stamp(TagRow& row) {
  if (keeps_stamps_) row.stamp = database_.stamp(row.name);
}

Result<std::vector<TagRow>> FakeStore::list() {
  if (!begin()) return no_answer();
  std::vector<TagRow> rows;
  for (const auto& [tag, row] : database_.contents.rows) rows.push_back(row);
  if (!go_on()) return no_answer();
  for (TagRow& row : rows) add_stamp(row);
  read_ = database_.table;
  end();
  return rows;
}

Result<std::vector<std::optional<TagRow>>> FakeStore::find(std::span<const std::string> tags) {
  if (!begin()) return no_answer();
  std::vector<std::optional<TagRow>> rows;
  for (const std::string& tag : tags) rows.push_back(database_.row(tag));
  if (!go_on()) return no_answer();
  for (std::optional<TagRow>& row : rows) {
    if (row) add_stamp(*row);
  }
  read_ = database_.table;
  end();
  return rows;
}

PerTag<std::optional<Range>> FakeStore::reserve(std::span<const Claim> claims) {
  if (!begin()) {
    if (fate_ != Fate::late_commit) return no_answer();
    for (const Claim& claim : claims) commit_late(claim);
    return no_answer();
  }
  std::vector<Result<std::optional<Range>>> ranges;
  for (const Claim& claim : claims)
    ranges.push_back(is_locked(claim.tag) ? locked_row() : Result(commit(claim)));
  if (!go_on()) return no_answer();
  end();
  return ranges;
}

PerTag<std::monostate> FakeStore::lift(std::span<const Lift> lifts) {
  if (!begin()) {
    if (fate_ != Fate::late_commit) return no_answer();
    for (const Lift& lift : lifts) commit_late(lift, read_);
    return no_answer();
  }
  std::vector<Status> outcomes;
  for (const Lift& lift : lifts) {
    if (outcomes.emplace_back(is_locked(lift.tag) ? locked_row() : Status())) commit(lift, read_);
  }
  if (!go_on()) return no_answer();
  return outcomes;
}

Status FakeStore::write_stamps(std::span<const TagRow> rows) {
  if (rows.empty()) return {};
  if (!begin()) return no_answer();
  for (const TagRow& row : rows) database_.write_stamp(row.name, read_);
  return go_on() ? Status() : no_answer();
}

}  // namespace leafd::test
