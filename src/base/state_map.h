#pragma once

#include <map>
#include <optional>

#include "base/journal.h"

namespace leafd {

// A small map from names to one line of text each, which is kept in a journal in the state
// directory. Each record is a percent-encoded name, a space and the text. Not thread-safe.
class StateMap {
 public:
  // `header` names the file's format and version. `remedy` says when it is safe to delete the file.
  static Result<StateMap> open(const std::filesystem::path& path, std::string_view header,
                               std::string_view remedy);

  const std::map<std::string, std::string>& entries() const { return entries_; }
  std::optional<std::string> get(const std::string& name) const;

  // Returns once the entry is on disk. If that fails, it is still set in memory. Only the node that
  // owns the state directory may call this.
  Status set(const std::string& name, const std::string& text);

 private:
  std::filesystem::path path_;
  std::string header_;
  std::map<std::string, std::string> entries_;
  int appends_left_ = 0;  // When there are none, the next change rewrites the file.
};

}  // namespace leafd
