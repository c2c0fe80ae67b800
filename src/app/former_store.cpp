#include "app/former_store.h"

#include <fmt/format.h>

#include "app/setting_values.h"
#include "app/stores.h"
#include "app/witnesses.h"

namespace leafd::app {

Status check_former_store(const Settings& settings) {
  const std::vector<StoreName> names = store_names(settings);
  const bool is_fallback = settings.source == SegmentSource::leaf_alloc && !settings.is_db_given;
  if (names.empty() || !(is_fallback || settings.segment.auto_create)) return {};

  std::string former;
  for (const std::filesystem::path& path : mark_files_in(settings.state_dir)) {
    const Result<MarkFile> marks = read_marks(path);
    if (!marks || marks->marks.empty()) continue;
    const std::string file = path.filename();
    const bool is_own = std::ranges::any_of(
        names, [&](const StoreName& name) { return file_name(name.scope) == file; });
    if (is_own && !is_fallback) return {};  // The node has served from the named store before.
    // A node's first steps on SQLite do not stand in the way of its move to a shared store.
    if (const std::string_view source = cut(cut(file, '-').second, '-').first; source != "sqlite")
      former = fmt::format("{} on {}", source, fmt::join(marks->hosts, ","));
  }
  if (former.empty()) return {};
  return invalid(fmt::format(
      "this node has taken its ranges from {}, and its tags could start again from 1 on the store "
      "that is named now. Check db and segment.source; or, if the move is meant, give the node a "
      "new state directory{}. The store named now is {}",
      former, is_fallback ? ", or set db to sqlite: to keep this one" : "",
      names.front().description));
}

}  // namespace leafd::app
