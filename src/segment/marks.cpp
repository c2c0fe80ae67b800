#include "segment/marks.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/text.h"

namespace leafd {

Result<std::shared_ptr<Marks>> Marks::open(const std::filesystem::path& state_dir,
                                           const MarkScope& scope) {
  auto marks = std::make_shared<Marks>();
  marks->path_ = state_dir / file_name(scope);
  marks->hosts_ = scope.hosts;

  const Result<journal::Records> records = journal::read(marks->path_);
  Result<MarkFile> file = records ? decode_marks(*records) : records.error();
  if (!file) {
    return Error{ErrorCode::misconfigured,
                 fmt::format("cannot use the state file {}: {}. If the database has lost no "
                             "commits, you can delete the file",
                             in_quotes(marks->path_.string()), file.error().detail)};
  }
  marks->marks_ = std::move(file->marks);
  if (std::find_first_of(scope.hosts.begin(), scope.hosts.end(), file->hosts.begin(),
                         file->hosts.end()) == scope.hosts.end()) {
    for (auto& [tag, mark] : marks->marks_) mark.is_foreign = true;
  }
  if (Status written = marks->write(); !written) return written.error();
  return marks;
}

std::optional<Mark> Marks::get(const std::string& tag) const {
  const std::lock_guard lock(mutex_);
  const auto found = marks_.find(tag);
  return found == marks_.end() ? std::nullopt : std::optional(found->second);
}

void Marks::vouch(const std::string& tag, std::int64_t max_id, Origin origin) {
  const std::lock_guard lock(mutex_);
  set(tag, {.max_id = std::max(max_id, marks_[tag].max_id), .origin = origin});
}

bool Marks::observe(const std::string& tag, std::int64_t max_id, Origin origin) {
  const std::lock_guard lock(mutex_);
  const auto found = marks_.find(tag);
  Mark mark = found == marks_.end() ? Mark{.origin = origin} : found->second;
  const bool is_behind = max_id < mark.max_id;
  mark.max_id = std::max(mark.max_id, max_id);
  mark.is_foreign = mark.is_foreign && is_behind;
  // So that a failover is not forgotten if the first primary takes over again.
  if (mark.origin != origin) mark.origin = no_origin;
  set(tag, mark);
  return !is_behind;
}

void Marks::set(const std::string& tag, const Mark& mark) {
  if (std::exchange(marks_[tag], mark) != mark) unsaved_.insert(tag);
}

Status Marks::forget(const std::string& tag) {
  const std::lock_guard file_lock(file_mutex_);
  {
    const std::lock_guard lock(mutex_);
    marks_.erase(tag);
  }
  room_to_append_ = 0;
  return write();
}

void Marks::save() {
  if (path_.empty()) return;
  const std::lock_guard file_lock(file_mutex_);
  if (const Status written = write(); !written && failure_log_.take(Clock::now())) {
    spdlog::error("{}; until then, a restart loses high-water marks", written.error().detail);
  }
}

Status Marks::write() {
  std::unique_lock lock(mutex_);
  const bool anew = unsaved_.size() >= room_to_append_;
  journal::Records records;
  if (anew) {
    records.push_back(encode_header(hosts_));
    for (const auto& [tag, mark] : marks_) records.push_back(encode_mark(tag, mark));
  } else {
    for (const std::string& tag : unsaved_) records.push_back(encode_mark(tag, marks_.at(tag)));
  }
  unsaved_ = std::unordered_set<std::string>();  // Not clear(), which would keep its buckets.
  lock.unlock();
  if (records.empty()) return {};

  Status written = anew ? journal::replace(path_, records) : journal::append(path_, records);
  room_to_append_ = anew ? records.size() + 10'000 : room_to_append_ - records.size();
  if (!written) room_to_append_ = 0;
  return written;
}

}  // namespace leafd
