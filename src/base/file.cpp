#include "base/file.h"

#include <fmt/core.h>

#include <cerrno>
#include <fstream>

#include "base/text.h"

namespace leafd {

Result<std::string> read_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string content;
  for (char byte = 0; file.get(byte);) content += byte;
  if (file.eof()) return content;
  return Error{ErrorCode::misconfigured, fmt::format("cannot read {}: {}", in_quotes(path.string()),
                                                     std::generic_category().message(errno))};
}

}  // namespace leafd
