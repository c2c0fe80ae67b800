#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>

#include "base/error.h"

namespace leafd {

// Creates the directory, and syncs its parents so that a power cut cannot take it away again.
Status create_state_dir(const std::filesystem::path& path);

// An exclusive file lock that keeps other processes out of a node's state directory until this
// object is destroyed. The Node owns it.
class StateDirLock {
 public:
  // If another process holds the lock, the error message ends with the advice in `remedy`.
  static Result<StateDirLock> acquire(const std::filesystem::path& path, std::string_view remedy);

 private:
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
  explicit StateDirLock(File file) : file_(std::move(file)) {}

  File file_;
};

}  // namespace leafd
