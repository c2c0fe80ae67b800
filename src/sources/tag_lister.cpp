#include "sources/tag_lister.h"

#include <algorithm>

namespace leafd {
namespace {

using guard::Kind;

// A tag whose name is not UTF-8 cannot be requested, and is left out too.
void drop_repeats(std::vector<std::string>& names) {
  std::erase_if(names, [](const std::string& name) { return !utf8_length(name); });
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
}

}  // namespace

Status TagLister::list(const std::vector<std::string>& names,
                       const std::function<void(TagChanges)>& report) {
  const bool is_first = !answer_;
  due_.insert(due_.end(), names.begin(), names.end());
  // A reload that changes a tag's limit changes no digest.
  if (const auto limits = shared_.options.id_limits.get(); limits != id_limits_) {
    for (const auto& [tag, limit] : std::exchange(id_limits_, limits)) due_.push_back(tag);
    for (const auto& [tag, limit] : limits) due_.push_back(tag);
  }
  drop_repeats(due_);  // The store may be down for long.
  note_shards(TRY(store_.read_shards(shards_)));
  // Until the store is known to be whole, the cache must not take a missing tag to be deleted. The
  // guard asks for another listing once it knows.
  const guard::StandingPointer standing = store_.standing();
  if (!is_first && !standing->access && is_outage(standing->access.error()))
    return standing->access;

  guard::Marks& marks = shared_.guard.marks();
  std::vector<std::string> left;
  std::vector<std::string> stopped;
  bool is_complete = static_cast<bool>(standing->access);
  const auto read = [&](std::span<const std::string> tags) -> Status {
    std::vector<TagJob> jobs = mapped(tags, [](const std::string& tag) { return TagJob{tag}; });
    const auto before = mapped(tags, [&](const auto& tag) { return marks.get(Kind::tag, tag); });
    Status status = run_(jobs);

    TagChanges changes;
    for (std::size_t i = 0; status && i < jobs.size(); ++i) {
      const TagJob& job = jobs[i];
      const Status access = job.outcome.value_or(Result<Grant>()).status();
      if (job.row) changes.rows.push_back(*job.row);
      if (job.row) deleted_at_us_.erase(job.tag);
      if (job.row && access.failed_with(ErrorCode::store_behind)) stopped.push_back(job.tag);
      if (access.failed_with(ErrorCode::unknown_tag)) {
        changes.deleted.push_back(job.tag);
        if (standing->access)
          shared_.guard.run_unless_break(*standing, [&] { note_deleted(job.tag, before[i]); });
      } else if (!access) {
        left.push_back(job.tag);
        // A tag whose lift has failed still owes its skip.
        is_complete = is_complete && !is_outage(access.error()) && !job.lift;
      }
    }
    report(std::move(changes));
    if (is_first) marks.save();  // All marks may be new, and would pile up in memory.
    return status;
  };
  TRY(for_each_batch(read));

  due_shards_.clear();
  due_ = std::move(left);
  shared_.stopped.replace(std::move(stopped));
  if (is_complete) shared_.guard.note_listing(*standing);
  drop_old_marks();
  marks.save();
  return {};
}

// Makes the tags of the shards that have changed due. After a break, and on another server, table
// or connection, that is all tags, and those of which the node has only a mark.
void TagLister::note_shards(ShardReading reading) {
  const bool reads_all = std::exchange(answer_, reading.view.answer) != reading.view.answer;
  const auto add = [&](const Shard& shard) {
    due_.insert(due_.end(), shard.names.begin(), shard.names.end());
  };
  for (auto& [number, shard] : reading.shards) {
    const auto known = shards_.find(number);
    const bool is_known = known != shards_.end();
    if (is_known && known->second.names_digest == shard.names_digest)
      shard.names = std::exchange(known->second.names, {});
    if (!is_known || known->second.digest != shard.digest || reads_all) due_shards_.insert(number);
  }
  // The names that are left there may have been deleted.
  for (const auto& [number, shard] : std::exchange(shards_, std::move(reading.shards))) add(shard);
  if (reads_all) add({.names = shared_.guard.marks().names(Kind::tag)});
  drop_repeats(due_);
}

// A copy of the names of all due shards would take megabytes.
Status TagLister::for_each_batch(const std::function<Status(std::span<const std::string>)>& read) {
  TRY(in_batches(due_, read));
  std::vector<std::string> batch;
  for (const auto& [number, shard] : shards_) {
    if (!due_shards_.contains(number)) continue;
    for (const std::string& tag : shard.names) {
      if (utf8_length(tag) && !std::ranges::binary_search(due_, tag)) batch.push_back(tag);
    }
    if (batch.size() >= batch_size) TRY(read(std::exchange(batch, {})));
  }
  return batch.empty() ? Status() : read(batch);
}

// A tag whose mark has no step is not put back after a restore. If the mark has changed since
// `before`, a refill has found the tag again.
void TagLister::note_deleted(const std::string& tag, const guard::Mark& before) {
  if (before == guard::Mark()) return;
  shared_.guard.marks().change(Kind::tag, tag, [&](guard::Mark& mark) {
    if (mark == before) mark.step = 0;
  });
  if (before.step != 0) deleted_at_us_.erase(tag);
  deleted_at_us_.try_emplace(tag, shared_.unix_us());
}

void TagLister::drop_old_marks() {
  if (deleted_at_us_.size() <= shared_.most_deleted_marks) return;
  std::erase_if(deleted_at_us_, [&](const auto& deleted) {
    if ((shared_.unix_us() - deleted.second) * 1us < 24h) return false;
    shared_.guard.marks().change(Kind::tag, deleted.first, [](guard::Mark& mark) {
      if (mark.step == 0) mark = {};
    });
    return true;
  });
}

}  // namespace leafd
