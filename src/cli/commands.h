#pragma once

#include "node/tag_admin.h"

namespace leafd::cli {

// The commands of `leafd`, each in a file of its own. They print their results to standard output.

// Reads the settings again, from the same sources as at the start.
using SettingsLoader = std::function<Result<Settings>()>;
// Serves until SIGTERM or SIGINT, and reloads at SIGHUP. It must be called before any thread is
// started.
Status serve(Node& node, const SettingsLoader& load_settings);

// Creates the tables and columns that are missing.
Status init_db(Node& node);

// Prints what is right and wrong with the set-up. Warnings alone do not make it fail.
Status doctor(Node& node);

struct RecoverArguments {
  std::vector<std::string> nodes;       // The URLs of running nodes.
  std::vector<std::string> state_dirs;  // Those of stopped nodes, or copies of them.
  std::string ca_file;
  std::string token_file;
  bool is_nothing_lost = false;
  bool applies = false;
};
// Prints each tag's counter, the highest value that any node has seen, and the lift that would make
// the tag safe. It changes the store only if `arguments.applies` is set.
Status recover(Node& node, const RecoverArguments& arguments);

struct ResumeArguments {
  std::string name;
  std::optional<std::string> last_issued;
  bool is_nothing_lost = false;
};
// `leafd serial resume`.
Status resume(Node& node, const ResumeArguments& arguments);

// Prints the outcome of a tag command. The rows are in order of name, as a table or a JSON array.
Status print_report(Result<TagReport> report, bool as_json);
// `leafd tag reset`.
Status forget_tag(Node& node, const std::string& tag);

// Prints the rows of a table whose first column holds names of tags. `widths` are those of the
// other columns, which are aligned to the right. The first row is the heading.
void print_table(std::vector<std::vector<std::string>> rows, const std::vector<int>& widths);

}  // namespace leafd::cli
