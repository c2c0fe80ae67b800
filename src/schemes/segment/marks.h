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

// This node's high-water marks for the tags of one store. A counter that is below its mark reveals
// that the store has lost commits. Changes are made in memory, and save() writes them to a file in
// the state directory.
//
// The guards of all threads share one instance, and /api/marks reads it. It is thread-safe.
class Marks {
 public:
  // Creates marks that are kept in memory only.
  Marks() = default;
  // Loads the marks from their file, and checks that it can be written. The caller must hold the
  // state directory's lock for as long as the marks exist.
  static Result<std::shared_ptr<Marks>> open(const std::filesystem::path& state_dir,
                                             const MarkScope& scope);
  // Rewrites the whole file. The journal's seal is then its last line, so that the next start
  // notices if any part of the file is lost.
  ~Marks();

  std::optional<Mark> get(const std::string& tag) const { return read(tag).mark; }
  MarkTable all() const;

  // Records that the tag's counter was at `max_id` on `origin`, and that it is safe to reserve from
  // there. `renewal` is that of the tag's stamp, or Mark::no_stamp.
  void vouch(const std::string& tag, std::int64_t max_id, Origin origin, std::int64_t renewal);
  // These three are meant for a tag that already has a mark. Unlike vouch(), raise() does not
  // accept a new origin.
  void raise(const std::string& tag, std::int64_t max_id);
  void set_floored(const std::string& tag, bool is_floored);
  // Clears the mark's origin if it is still `origin`. The failover away from that server is then
  // remembered, even if the same server becomes the primary again.
  void doubt_origin(const std::string& tag, Origin origin);

  // Counts losses for TagRow::losses. The count only serves to discard buffered IDs, which do not
  // survive a restart, so it is not saved.
  void count_loss(const std::string& tag);
  std::int64_t losses(const std::string& tag) const { return read(tag).losses; }

  // Deletes the tag's mark, in memory and on disk, for `leafd tag reset`.
  Status forget(const std::string& tag);

  // Bounds the marks of deleted tags, which are kept because a tag may come back. While there are
  // more than `most_kept`, it drops those of the tags that every listing has lacked for a day. One
  // listing is not enough, because a table is empty for a while when it is restored. Only the
  // thread that lists the tags may call this.
  void limit_deleted(const std::vector<TagRow>& listed, Time now, std::size_t most_kept = 200'000);

  // Blocks until all changes so far are on disk. A failure is only logged: the marks still work in
  // memory, and a full disk is no reason to stop serving. After an attempt to rewrite the whole
  // file has failed, this returns at once, because each such attempt encodes every mark.
  void save();
  // Like save(), but it tries again after a failed rewrite. Call it only on a thread that no
  // request is waiting for.
  void save_or_rewrite();

 private:
  struct Entry {
    std::optional<Mark> mark;
    std::int64_t losses = 0;
  };
  struct Absence {
    Time since;
    Mark mark;  // As it was at that time.
  };

  Entry read(const std::string& tag) const;
  void change(const std::string& tag, const std::function<void(Mark&)>& edit);
  Status write();

  mutable std::mutex mutex_;
  // The map is ordered so that all() can release the lock between entries, and then resume.
  std::map<std::string, Entry> entries_;
  std::unordered_set<std::string> unsaved_;

  std::map<std::string, Absence> absences_;  // Only limit_deleted() uses it.

  std::atomic<bool> is_unwritable_ = false;  // The last rewrite of the file failed.
  // Guards the file and the members below, and is locked before mutex_. The changes of all threads
  // that wait for it are written with a single sync.
  std::mutex file_mutex_;
  std::filesystem::path path_;
  std::vector<std::string> hosts_;
  std::size_t room_to_append_ = 0;  // Records that may be appended before a rewrite.
  RateLimit failure_log_{1min};
};

}  // namespace leafd
