#include "segment/marks.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace leafd {

Result<std::shared_ptr<Marks>> Marks::open(const std::filesystem::path& state_dir,
                                           const MarkScope& scope) {
  const std::filesystem::path path = state_dir / file_name(scope);
  Result<MarkFile> file = read_marks(path);
  if (!file) return file.error();

  auto marks = std::make_shared<Marks>();
  marks->path_ = path;
  marks->hosts_ = scope.hosts;
  marks->marks_ = std::move(file->marks);
  if (std::find_first_of(scope.hosts.begin(), scope.hosts.end(), file->hosts.begin(),
                         file->hosts.end()) == scope.hosts.end()) {
    for (auto& [tag, mark] : marks->marks_) mark.is_foreign = true;
  }
  if (Status written = marks->write(); !written) return written.error();
  return marks;
}

Marks::~Marks() {
  room_to_append_ = 0;
  save_or_rewrite();
}

std::optional<Mark> Marks::get(const std::string& tag) const {
  const std::lock_guard lock(mutex_);
  const auto found = marks_.find(tag);
  return found == marks_.end() ? std::nullopt : std::optional(found->second);
}

MarkTable Marks::all() const {
  const std::lock_guard lock(mutex_);
  return marks_;
}

void Marks::vouch(const std::string& tag, std::int64_t max_id, Origin origin,
                  std::int64_t renewal) {
  change(tag, [&](Mark& mark) {
    mark.max_id = std::max(mark.max_id, max_id);
    // A slow answer from before a renewal must not bring back the origin that it replaced.
    if (renewal == Mark::no_stamp || renewal >= mark.renewal) mark.origin = origin;
    mark.is_foreign = false;
    // A mark that rises while the stamps are out of sight can no longer be compared with them.
    mark.renewal = renewal == Mark::no_stamp ? renewal : std::max(mark.renewal, renewal);
  });
}

void Marks::raise(const std::string& tag, std::int64_t max_id) {
  change(tag, [&](Mark& mark) {
    mark.max_id = std::max(mark.max_id, max_id);
    mark.is_foreign = false;
  });
}

void Marks::set_floored(const std::string& tag, bool is_floored) {
  change(tag, [&](Mark& mark) { mark.is_floored = is_floored; });
}

void Marks::doubt_origin(const std::string& tag, Origin origin) {
  change(tag, [&](Mark& mark) {
    if (mark.origin == origin) mark.origin = no_origin;
  });
}

void Marks::change(const std::string& tag, const std::function<void(Mark&)>& edit) {
  const std::lock_guard lock(mutex_);
  Mark& mark = marks_[tag];
  const Mark before = mark;
  edit(mark);
  if (mark != before) unsaved_.insert(tag);
}

void Marks::count_loss(const std::string& tag) {
  const std::lock_guard lock(mutex_);
  ++losses_[tag];
}

std::int64_t Marks::losses(const std::string& tag) const {
  const std::lock_guard lock(mutex_);
  const auto found = losses_.find(tag);
  return found == losses_.end() ? 0 : found->second;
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
  if (!is_unwritable_) save_or_rewrite();
}

void Marks::save_or_rewrite() {
  if (path_.empty()) return;
  const std::lock_guard file_lock(file_mutex_);
  if (const Status written = write(); !written && failure_log_.take(Clock::now())) {
    spdlog::error("{}; until then, a restart loses high-water marks", written.error().detail);
  }
}

Status Marks::write() {
  // The marks are copied, so that other threads need not wait while they are encoded.
  std::vector<std::pair<std::string, Mark>> copies;
  std::unique_lock lock(mutex_);
  const bool anew = unsaved_.size() >= room_to_append_;
  if (anew) {
    copies.assign(marks_.begin(), marks_.end());
  } else {
    for (const std::string& tag : unsaved_) copies.emplace_back(tag, marks_.at(tag));
  }
  unsaved_ = std::unordered_set<std::string>();  // Not clear(), which would keep its buckets.
  lock.unlock();

  journal::Records records;
  if (anew) records.push_back(encode_header(hosts_));
  for (const auto& [tag, mark] : copies) records.push_back(encode_mark(tag, mark));
  if (records.empty()) return {};

  Status written = anew ? journal::replace(path_, records) : journal::append(path_, records);
  room_to_append_ = anew ? records.size() + 10'000 : room_to_append_ - records.size();
  if (!written) room_to_append_ = 0;
  is_unwritable_ = anew && !written;
  return written;
}

}  // namespace leafd
