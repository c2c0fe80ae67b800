#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "base/text.h"

namespace leafd {

Result<std::string> read_file(const std::filesystem::path& path,
                              std::optional<std::size_t> limit_kib) {
  std::ifstream file(path, std::ios::binary);
  std::string content;
  for (char byte = 0; file.get(byte);) {
    if (limit_kib && content.size() == *limit_kib * 1024) {
      return bad_setting("{} is larger than the limit of {} KiB; check that it is the right file",
                         in_quotes(path.string()), *limit_kib);
    }
    content += byte;
  }
  if (file.eof()) return content;
  return bad_setting("cannot read {}: {}", in_quotes(path.string()),
                     std::generic_category().message(errno));
}

void sync_directory(const std::filesystem::path& path) {
  const int directory = ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  // If the directory cannot be read, leafd did not create it, and need not sync it.
  if (directory < 0) return;
  ::fsync(directory);
  ::close(directory);
}

}  // namespace leafd
