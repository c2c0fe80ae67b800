#pragma once

#include "api/marks_page.h"
#include "app/stores.h"

// Gathers what nodes remember of how far the tags had got.
namespace leafd::app {

// Empty if the directory cannot be read.
std::vector<std::filesystem::path> mark_files_in(const std::filesystem::path& state_dir);

// One node's marks for one store. A node or directory that has none for it is an error, since its
// silence would pass for "nothing was lost". `may_guess` accepts those of its only store, which
// suits a dump that was loaded under another name.
Result<MarkTable> ask_node(const std::string& url, const Settings& settings, const StoreName& store,
                           bool may_guess);
Result<MarkTable> read_state_dir(const std::filesystem::path& state_dir, const StoreName& store,
                                 bool may_guess);

// Those in the state directory of the settings, if any.
Result<MarkTable> read_own_marks(const Settings& settings, const StoreName& store);

}  // namespace leafd::app
