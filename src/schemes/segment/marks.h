#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_set>

#include "base/rate_limit.h"
#include "schemes/segment/mark_file.h"

namespace leafd {

// The high-water marks of one store, kept in the state directory. Thread-safe.
class Marks {
 public:
  // Marks that live in memory only.
  Marks() = default;
  // The caller must hold the state directory's lock, for as long as the marks live.
  static Result<std::shared_ptr<Marks>> open(const std::filesystem::path& state_dir,
                                             const MarkScope& scope);
  // Writes the file anew. Its seal then stands last, so the loss of any part of it is noticed.
  ~Marks();

  std::optional<Mark> get(const std::string& tag) const { return read(tag).mark; }
  MarkTable all() const;

  // The tag's counter stood at `max_id` on `origin`, and is safe to go on from there.
  void vouch(const std::string& tag, std::int64_t max_id, Origin origin, std::int64_t renewal);
  // These three change a mark that exists.
  void raise(const std::string& tag, std::int64_t max_id);
  void set_floored(const std::string& tag, bool is_floored);
  // So that a failover away from `origin` is not forgotten if that server takes over again.
  void doubt_origin(const std::string& tag, Origin origin);

  // For TagRow::losses. The count is not saved, since buffers do not outlive the process either.
  void count_loss(const std::string& tag);
  std::int64_t losses(const std::string& tag) const { return read(tag).losses; }

  Status forget(const std::string& tag);

  // The mark of a deleted tag is kept, because the tag may come back. This bounds their number:
  // given a complete listing, it keeps `most_kept` others, and drops those that vanished first.
  void limit_deleted(const std::vector<TagRow>& listed, std::size_t most_kept = 200'000);

  // Blocks until the changes so far are on disk. If they cannot be, it logs that: the marks still
  // hold in memory, and a full disk is no reason to stop serving. Once even a new file cannot be
  // written, it returns at once, because each attempt encodes every mark.
  void save();
  // As save(), but it makes that attempt. It is for a thread that no request waits for.
  void save_or_rewrite();

 private:
  struct Entry {
    std::optional<Mark> mark;
    std::int64_t losses = 0;
    std::int64_t last_seen = 0;  // The value of sightings_ when the tag was last listed or changed.
  };

  Entry read(const std::string& tag) const;
  void change(const std::string& tag, const std::function<void(Mark&)>& edit);
  Status write();

  mutable std::mutex mutex_;
  // Ordered, so that all() can let go of the lock between entries.
  std::map<std::string, Entry> entries_;
  std::int64_t sightings_ = 0;
  std::unordered_set<std::string> unsaved_;

  std::atomic<bool> is_unwritable_ = false;
  std::mutex file_mutex_;  // Taken before mutex_. Threads that queue here share one sync.
  std::filesystem::path path_;
  std::vector<std::string> hosts_;
  std::size_t room_to_append_ = 0;  // Records, until the file is next written anew.
  RateLimit failure_log_{1min};
};

}  // namespace leafd
