#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_set>

#include "base/rate_limit.h"
#include "segment/mark_file.h"

namespace leafd {

// The high-water marks of one store, kept in the state directory. Thread-safe.
class Marks {
 public:
  // Marks that live in memory only.
  Marks() = default;
  static Result<std::shared_ptr<Marks>> open(const std::filesystem::path& state_dir,
                                             const MarkScope& scope);

  std::optional<Mark> get(const std::string& tag) const;

  // The tag's counter stood at `max_id` on `origin`, and is safe to go on from there.
  void vouch(const std::string& tag, std::int64_t max_id, Origin origin);
  // The same, from a mere look: it vouches for no new origin. False if that is below the mark.
  bool observe(const std::string& tag, std::int64_t max_id, Origin origin);
  Status forget(const std::string& tag);

  // Blocks until the changes so far are on disk. If they cannot be, it logs that: the marks still
  // hold in memory, and a full disk is no reason to stop serving.
  void save();

 private:
  void set(const std::string& tag, const Mark& mark);
  Status write();

  mutable std::mutex mutex_;
  MarkTable marks_;
  std::unordered_set<std::string> unsaved_;

  std::mutex file_mutex_;  // Taken before mutex_. Threads that queue here share one sync.
  std::filesystem::path path_;
  std::vector<std::string> hosts_;
  std::size_t room_to_append_ = 0;  // Records, until the file is next written anew.
  RateLimit failure_log_{1min};
};

}  // namespace leafd
