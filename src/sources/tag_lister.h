#pragma once

#include <set>

#include "sources/guarded_store.h"

namespace leafd {

// Carries out RangeSource::list() for one store. Reading a tag brings its mark up to date, and
// lifts it if need be, which protects the programs that know nothing of breaks. It is not
// thread-safe.
class TagLister {
 public:
  // It gives each job an outcome, unless the store is down.
  using JobRunner = std::function<Status(std::span<TagJob>)>;

  // `store` and `shared` must outlive it.
  TagLister(GuardedStore& store, Protection& shared, JobRunner run)
      : store_(store), shared_(shared), run_(std::move(run)) {}

  Status list(const std::vector<std::string>& names, const std::function<void(TagChanges)>& report);

 private:
  void note_shards(ShardReading reading);
  Status for_each_batch(const std::function<Status(std::span<const std::string>)>& read);
  void note_deleted(const std::string& tag, const guard::Mark& before);
  void drop_old_marks();

  GuardedStore& store_;
  Protection& shared_;
  const JobRunner run_;

  Shards shards_;
  std::optional<guard::Answer> answer_;  // Where they were read.
  // The tags to read. One that is refused or cannot be read stays here.
  std::vector<std::string> due_;
  std::set<std::int64_t> due_shards_;  // And those of these shards.
  std::map<std::string, std::int64_t> deleted_at_us_;
  std::map<std::string, std::int64_t> id_limits_ = shared_.options.id_limits.get();
};

}  // namespace leafd
