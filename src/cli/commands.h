#pragma once

#include "http/tls.h"
#include "node/node.h"

namespace leafd::cli {

// The commands of `leafd`. They print their results to standard output.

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
  std::vector<std::string> key_columns;  // Each is TAG=TABLE.COLUMN.
  std::optional<std::string> skip;
  bool is_nothing_lost = false;
  bool applies = false;
};
// Prints each counter, the highest value that it is known to have had, and what would make it safe.
// It changes the store only if `arguments.applies` is set.
Status recover(Node& node, const RecoverArguments& arguments);

// Prints the nodes and the stopped counters, from the store alone. It fails if a counter is
// stopped.
Status status(Node& node, bool as_json);

struct ResumeArguments {
  std::string name;
  std::optional<std::string> series;
  std::vector<std::string> last_issued;
  std::int64_t written_off = 0;
  bool is_nothing_lost = false;
};
// `leafd serial resume`.
Status resume(Node& node, const ResumeArguments& arguments);

// What was given on the command line, as typed.
struct TagArguments {
  std::string name;
  std::optional<std::string> step;
  std::optional<std::string> max_id;
  std::optional<std::string> above;
  std::optional<std::string> redis_key;
  // "none" clears these.
  std::optional<std::string> max_step;
  std::optional<std::string> strict_order;
  std::optional<std::string> id_limit;
  std::optional<std::string> clock_floor;
  std::optional<std::string> safety_gap;
};

// These three print tags in order of name, as a table or a JSON array. The last two print the tag
// as it then is. With several ticket servers, they act on each.
Status list_tags(Node& node, bool as_json);
Status add_tag(Node& node, const TagArguments& arguments, bool as_json);
Status set_tag(Node& node, const TagArguments& arguments, bool as_json);

// Makes every node forget how far a tag has got. It leaves the counter as it is.
Status reset_tag(Node& node, const std::string& tag);

// Reads a column that the flag --above names.
Result<KeyColumn> read_key_column(Node& node, std::string_view column);

// Prints the rows of a table whose first column holds names of tags. `widths` are those of the
// other columns, which are aligned to the right. The first row is the heading.
void print_table(std::vector<std::vector<std::string>> rows, const std::vector<int>& widths);

// The daemon and `leafd doctor` share these two. The first returns null if the settings name no
// certificate.
Result<http::TlsPointer> load_tls(const Settings& settings);

// Checks the tokens, and the expiry of the certificate if `tls` is not null.
std::vector<Finding> examine_access(const Settings& settings, const http::TlsPointer& tls);

// Starts asynchronous logging to standard error. If the terminal or pipe is stuck, the oldest lines
// are dropped, so that logging never blocks a request.
void start_log(const Settings& settings);

// Flushes the log, and then writes `final_message` to standard error. Call it only when no other
// thread logs. If the writes block for too long, it ends the process with `exit_code`.
void end_log(std::string_view final_message, int exit_code);

}  // namespace leafd::cli
