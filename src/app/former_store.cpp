#include "app/former_store.h"

#include <fmt/format.h>

#include "app/setting_values.h"
#include "app/stores.h"
#include "app/witnesses.h"

namespace leafd::app {
namespace {

struct UsedStore {
  std::filesystem::file_time_type last_used = std::filesystem::file_time_type::min();
  std::string description;
};

}  // namespace

Status check_former_store(const Settings& settings) {
  const std::vector<StoreName> names = store_names(settings);
  const bool is_fallback = settings.source == SegmentSource::leaf_alloc && !settings.is_db_given;
  if (names.empty() || !(is_fallback || settings.segment.auto_create)) return {};

  UsedStore own;
  UsedStore other;
  for (const std::filesystem::path& path : mark_files_in(settings.state_dir)) {
    const std::string file = path.filename();
    const bool is_own = std::ranges::any_of(
        names, [&](const StoreName& name) { return file_name(name.scope) == file; });
    const std::string_view source = cut(cut(file, '-').second, '-').first;
    // A node's first steps on SQLite do not stand in the way of its move to a shared store.
    if (!is_own && source == "sqlite") continue;
    const Result<MarkFile> marks = read_marks(path);
    if (!marks || marks->marks.empty()) continue;
    UsedStore& newest = is_own ? own : other;
    if (const auto time = std::filesystem::last_write_time(path); time > newest.last_used)
      newest = {time, fmt::format("{} on {}", source, fmt::join(marks->hosts, ","))};
  }
  const bool has_moved_already = !is_fallback && !own.description.empty();
  if (has_moved_already || other.last_used <= own.last_used) return {};
  return invalid(fmt::format(
      "this node last took its ranges from {}, and its tags could start again from 1 on the store "
      "that is named now. Check db and segment.source; or, if the move is meant, give the node a "
      "new state directory. The store named now is {}",
      other.description, names.front().description));
}

}  // namespace leafd::app
