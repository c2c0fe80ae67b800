#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>

#include "base/error.h"

namespace leafd {

// Creates the directory, and syncs its parents so that a power cut cannot take it away again.
Status create_state_dir(const std::filesystem::path& path);

// Keeps other processes out of a node's state directory for as long as it lives.
class StateDirLock {
 public:
  // `remedy` is what to advise if another process has it.
  static Result<StateDirLock> acquire(const std::filesystem::path& path, std::string_view remedy);

 private:
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
  explicit StateDirLock(File file) : file_(std::move(file)) {}

  File file_;
};

}  // namespace leafd
