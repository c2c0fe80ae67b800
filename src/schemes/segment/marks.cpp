#include "schemes/segment/marks.h"

#include <algorithm>

#include "base/log.h"

namespace leafd {

Result<std::shared_ptr<Marks>> Marks::open(const std::filesystem::path& state_dir,
                                           const MarkScope& scope) {
  const std::filesystem::path path = state_dir / file_name(scope);
  MarkFile file = TRY(read_marks(path));

  auto marks = std::make_shared<Marks>();
  marks->path_ = path;
  marks->hosts_ = scope.hosts;
  const bool is_elsewhere =
      std::ranges::find_first_of(scope.hosts, file.hosts) == scope.hosts.end();
  for (auto& [tag, mark] : file.marks) {
    mark.is_foreign = mark.is_foreign || is_elsewhere;
    marks->entries_[tag].mark = mark;
  }
  TRY(marks->write());
  return marks;
}

Marks::~Marks() {
  room_to_append_ = 0;
  save_or_rewrite();
}

Marks::Entry Marks::read(const std::string& tag) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(tag);
  return found == entries_.end() ? Entry() : found->second;
}

MarkTable Marks::all() const {
  MarkTable copies;
  for (std::optional<std::string> last;;) {
    std::unique_lock lock(mutex_);
    const auto next = last ? entries_.upper_bound(*last) : entries_.begin();
    if (next == entries_.end()) return copies;
    last = next->first;
    const std::optional<Mark> mark = next->second.mark;
    lock.unlock();
    if (mark) copies.emplace(*last, *mark);
  }
}

void Marks::vouch(const std::string& tag, std::int64_t max_id, Origin origin,
                  std::int64_t renewal) {
  change(tag, [&](Mark& mark) {
    mark.max_id = std::max(mark.max_id, max_id);
    // A delayed answer from before the stamp's last renewal must not restore the old origin.
    if (renewal == Mark::no_stamp || renewal >= mark.renewal) mark.origin = origin;
    mark.is_foreign = false;
    // If the stamp cannot be read, forget the renewal: the mark may now rise without it, and a
    // later comparison of the two would be wrong.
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
  Entry& entry = entries_[tag];
  Mark& mark = entry.mark ? *entry.mark : entry.mark.emplace();
  const Mark before = mark;
  edit(mark);
  if (mark != before) unsaved_.insert(tag);
}

void Marks::count_loss(const std::string& tag) {
  const std::lock_guard lock(mutex_);
  ++entries_[tag].losses;
}

void Marks::limit_deleted(const std::vector<TagRow>& listed, Time now, std::size_t most_kept) {
  std::map<std::string, Absence> known = std::exchange(absences_, {});
  if (const std::lock_guard lock(mutex_); entries_.size() <= listed.size() + most_kept) return;

  MarkTable missing = all();
  for (const TagRow& row : listed) missing.erase(row.name);
  for (const auto& [tag, mark] : missing) {
    const Absence& absence = known.try_emplace(tag, Absence{now, mark}).first->second;
    const std::lock_guard lock(mutex_);
    if (entries_[tag].mark != absence.mark) continue;  // The tag has been in use after all.
    if (now - absence.since < 24h) {
      absences_.emplace(tag, absence);
    } else {
      entries_.erase(tag);
    }
  }
}

Status Marks::forget(const std::string& tag) {
  const std::lock_guard file_lock(file_mutex_);
  {
    const std::lock_guard lock(mutex_);
    entries_.erase(tag);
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
    logger().error("{}; until then, a restart loses high-water marks", written.error().detail);
  }
}

Status Marks::write() {
  std::unique_lock lock(mutex_);
  const std::unordered_set<std::string> changed = std::exchange(unsaved_, {});
  lock.unlock();

  const bool anew = changed.size() >= room_to_append_;
  journal::Records records;
  if (anew) {
    records.push_back(encode_header(hosts_));
    for (const auto& [tag, mark] : all()) records.push_back(encode_mark(tag, mark));
  } else {
    for (const std::string& tag : changed) {
      if (const std::optional<Mark> mark = get(tag)) records.push_back(encode_mark(tag, *mark));
    }
  }
  if (records.empty()) return {};

  Status written = anew ? journal::replace(path_, records) : journal::append(path_, records);
  room_to_append_ = anew ? records.size() + 10'000 : room_to_append_ - records.size();
  if (!written) room_to_append_ = 0;
  is_unwritable_ = anew && !written;
  return written;
}

}  // namespace leafd
