#include "app/tag_commands.h"

#include <fmt/core.h>

#include "app/stores.h"
#include "base/state_dir.h"
#include "base/text.h"

namespace leafd::app {

Status reset_tag(const Settings& settings, const std::string& tag) {
  // A running node would still hold the tag's IDs, and its mark, in memory.
  const Result<StateDirLock> lock = StateDirLock::acquire(settings.state_dir, "stop it first");
  if (!lock) return lock.error();
  const Result<std::vector<Store>> stores = configured_stores(settings);
  if (!stores) return stores.error();

  bool had_mark = false;
  for (const Store& store : *stores) {
    const auto marks = Marks::open(settings.state_dir, store.scope);
    if (!marks) return marks.error();
    const std::optional<Mark> mark = (*marks)->get(tag);
    if (!mark) continue;
    if (Status forgotten = (*marks)->forget(tag); !forgotten) return forgotten;
    fmt::print(
        "This node no longer knows that tag {} reached {}. Do the same on every other node.\n",
        in_quotes(tag), mark->max_id);
    had_mark = true;
  }
  if (had_mark) return {};
  return Error{ErrorCode::unknown_tag,
               fmt::format("this node has no mark for tag {}; give this command the node's own "
                           "--config, --db and --state-dir",
                           in_quotes(tag))};
}

}  // namespace leafd::app
