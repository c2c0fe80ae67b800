#pragma once

#include "stores/backend.h"

namespace leafd {

// Reads the high-water marks of any node, from its state directory or from its reply to /api/marks,
// and writes that reply.

// The marks of each of a node's stores, by the name of their file.
using NodeMarks = std::map<std::string, MarkTable>;

std::string to_marks_page(const NodeMarks& marks);
// Returns nothing if the page is malformed. The page does not include the marks' origins.
std::optional<NodeMarks> from_marks_page(std::string_view page);

// Returns the marks files in a state directory, or none if the directory cannot be read.
std::vector<std::filesystem::path> mark_files_in(const std::filesystem::path& state_dir);

// Picks one node's marks for one store. `node_name` is its URL or directory, for messages. It is an
// error if the node has no marks for that store, because an empty table would suggest that nothing
// was lost. With `may_guess`, a node that has marks for only one store is assumed to mean this one.
// That allows for a dump that was loaded under another database name.
Result<MarkTable> choose_marks(NodeMarks marks, std::string_view node_name,
                               const CounterLocation& store, bool may_guess);
Result<MarkTable> read_state_dir(const std::filesystem::path& state_dir,
                                 const CounterLocation& store, bool may_guess);

// The marks in a node's own state directory, which may have none.
Result<MarkTable> read_own_marks(const std::filesystem::path& state_dir,
                                 const CounterLocation& store);

}  // namespace leafd
