#pragma once

#include "stores/backend.h"

namespace leafd {

// What nodes remember of how far the tags had got: their marks, from a state directory or from the
// reply of /api/marks.

// The marks of each of a node's stores, by the name of their file.
using NodeMarks = std::map<std::string, MarkTable>;

std::string to_marks_page(const NodeMarks& marks);
// The marks come back without their origins.
std::optional<NodeMarks> from_marks_page(std::string_view page);

// It is empty if the directory cannot be read.
std::vector<std::filesystem::path> mark_files_in(const std::filesystem::path& state_dir);

// One node's marks for one store. It is an error if the node has none for that store, because its
// silence would pass for "nothing was lost". With `may_guess`, the marks of a node's only store are
// taken whatever its name, which suits a dump that was loaded under another name.
Result<MarkTable> choose_marks(NodeMarks marks, std::string_view witness,
                               const CounterLocation& store, bool may_guess);
Result<MarkTable> read_state_dir(const std::filesystem::path& state_dir,
                                 const CounterLocation& store, bool may_guess);

// The marks in a node's own state directory, which may have none.
Result<MarkTable> read_own_marks(const std::filesystem::path& state_dir,
                                 const CounterLocation& store);

}  // namespace leafd
