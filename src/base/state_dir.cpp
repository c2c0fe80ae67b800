#include "base/state_dir.h"

#include <sys/file.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/file.h"
#include "base/text.h"

namespace leafd {
namespace {

Error unusable(const std::filesystem::path& path, const std::error_code& cause) {
  // These errors may be temporary, and do not mean that the setting is wrong.
  constexpr std::array passing{ENOSPC, EDQUOT, EIO, EMFILE, ENFILE, ENOMEM, ENOLCK, EINTR, ESTALE};
  const bool may_pass = std::ranges::find(passing, cause.value()) != passing.end();
  return {may_pass ? ErrorCode::system_failure : ErrorCode::bad_setting,
          "cannot use the state directory {}: {}; make it writable, or name another "
          "with --state-dir",
          in_quotes(path.string()), cause.message()};
}

}  // namespace

Status create_state_dir(const std::filesystem::path& path) {
  std::error_code error;
  const bool created = std::filesystem::create_directories(path, error);
  if (error) return unusable(path, error);
  if (created) {
    for (auto at = std::filesystem::absolute(path); at.has_relative_path(); at = at.parent_path()) {
      sync_directory(at.parent_path());
    }
  }
  return {};
}

Result<StateDirLock> StateDirLock::acquire(const std::filesystem::path& path,
                                           std::string_view remedy) {
  TRY(create_state_dir(path));
  File file(std::fopen((path / "lock").c_str(), "ae"), &std::fclose);
  if (file && ::flock(::fileno(file.get()), LOCK_EX | LOCK_NB) == 0) {
    return StateDirLock(std::move(file));
  }
  if (errno != EWOULDBLOCK) return unusable(path, {errno, std::generic_category()});
  // This may be temporary too: the other process may be a node that is still stopping.
  return Error{ErrorCode::system_failure, "another leafd is using the state directory {}; {}",
               in_quotes(path.string()), remedy};
}

}  // namespace leafd
