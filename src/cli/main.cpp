#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "base/text.h"
#include "cli/commands.h"
#include "embedded.h"
#include "node/state.h"
#include "settings/sources.h"

namespace leafd::cli {
namespace {

struct Flags {
  std::string config;
  std::vector<Assignment> assignments;  // In the order given.
  TagArguments tag;
  bool as_json = false;
  RecoverArguments recovery;
  ResumeArguments serial;
  std::string part;
};

using Action = std::function<Status(Node&)>;

template <typename T>
CLI::Option* option(CLI::App* command, const char* flag, const char* type, T& field,
                    const char* help) {
  return command->add_option(flag, field, help)->type_name(type);
}

void declare_flags(CLI::App& cli, Flags& flags) {
  const auto add = [&](const std::string& flag, const std::string& key, const char* type,
                       const char* help) {
    const auto assign = [&flags, flag, key](const std::string& value) {
      if (!key.empty()) return flags.assignments.push_back({key, value, flag});
      // Without a "=", all that follows a colon might be a password.
      const std::string_view given = cut(cut(value, '=').first, ':').first;
      flags.assignments.push_back(
          {std::string(trim(given)), std::string(cut(value, '=').second), flag});
    };
    cli.add_option_function<std::string>(flag, assign, help)->type_name(type)->trigger_on_parse();
  };
  cli.set_version_flag("--version", fmt::format("leafd {}", embedded::version));
  option(&cli, "--config", "FILE", flags.config,
         "Settings as JSON with comments, or a leaf.properties");
  add("--listen", "listen", "HOST:PORT", "Where to serve (127.0.0.1:8080)");
  add("--db", "db", "URL",
      "mysql://user:password@host:port/database, or postgresql://... (a local SQLite file)");
  add("--state-dir", "state_dir", "DIR", "This node's own files (~/.local/state/leafd)");
  add("--threads", "threads", "N", "Network threads (one per core, up to 4)");
  add("--set", "", "KEY=VALUE", "Any setting of docs/settings.md; may be repeated");
}

Result<Settings> load_settings(const Flags& flags) {
  std::vector<Assignment> overrides = read_environment(environ);
  overrides.insert(overrides.end(), flags.assignments.begin(), flags.assignments.end());
  std::vector<Assignment> all;
  if (!flags.config.empty()) all = TRY(read_config_file(flags.config, overrides));
  all.insert(all.end(), overrides.begin(), overrides.end());
  return make_settings(all);
}

// This is a command's first line, so that one that was given the wrong settings shows it at once.
void announce_store(const Node& node, std::FILE* output) {
  fmt::print(output, "Store: {}\n", node.store_names());
  std::ignore = std::fflush(output);
}

Status forget(Node& node, const std::string& part) {
  TRY(node.claim_state_dir("stop it first"));
  return forget_state(*TRY(node.state()), part);
}

// Sets `chosen` to the default command. Parsing changes it to the one that was named.
void declare_commands(CLI::App& cli, Flags& flags, Action& chosen) {
  // `arguments` are members of `flags`, which are filled in before `work` is called with them.
  const auto add = [&](CLI::App& parent, const char* name, const char* help, auto work,
                       const auto&... arguments) -> CLI::App* {
    const Action command = [&flags, work, &arguments...](Node& node) {
      announce_store(node, flags.as_json ? stderr : stdout);
      return work(node, arguments...);
    };
    return parent.add_subcommand(name, help)->callback([&chosen, command] { chosen = command; });
  };
  chosen = [&flags](Node& node) { return serve(node, [&flags] { return load_settings(flags); }); };
  cli.add_subcommand("serve", "Serve IDs (the default)");
  add(cli, "init-db", "Create the tables and columns that are missing", init_db);
  add(cli, "doctor", "Check the set-up", doctor);
  CLI::App* show = add(cli, "status", "Show the nodes, and the counters that wait for an operator",
                       status, flags.as_json);
  add(cli, "forget", "Drop one part of a stopped node's state, as an error has advised", forget,
      flags.part)
      ->add_option("part", flags.part, "marks, serials, codes, snowflake, uid, redis or primary")
      ->required();

  RecoverArguments& recovery = flags.recovery;
  CLI::App* restore =
      add(cli, "recover", "After a restore, lift counters above all that was issued", recover,
          recovery);
  option(restore, "--node", "URL", recovery.nodes, "A running node to ask; may be repeated");
  option(restore, "--marks", "DIR", recovery.state_dirs,
         "A stopped node's state directory; may be repeated");
  option(restore, "--ca-file", "FILE", recovery.ca_file,
         "Who signs the certificates of https:// nodes");
  option(restore, "--token-file", "FILE", recovery.token_file, "A token for the nodes");
  option(restore, "--above", "TAG=TABLE.COLUMN", recovery.key_columns,
         "A column that holds a tag's IDs, while nodes and clients are stopped; may be repeated");
  option(restore, "--skip", "N", recovery.skip, "Lift every tag by this many IDs");
  restore->add_flag("--nothing-lost", recovery.is_nothing_lost,
                    "Go on with no gap, after a planned move or ALTER");
  restore->add_flag("--apply", recovery.applies, "Make the changes, and do not only show them");

  CLI::App& serial = *cli.add_subcommand("serial", "Work on serials")->require_subcommand(1);
  CLI::App* resumption =
      add(serial, "resume", "Go on with a serial in db after a restore, or a move from Redis",
          resume, flags.serial);
  resumption->add_option("name", flags.serial.name)->required();
  option(resumption, "--series", "S", flags.serial.series, "Resume only this series");
  option(resumption, "--after", "SERIAL", flags.serial.last_issued,
         "The highest serial that was issued; with a template, one for each period")
      ->allow_extra_args(false);
  option(resumption, "--write-off", "N", flags.serial.written_off,
         "With a template: so many lost serials reached no caller, and may be issued again")
      ->check(CLI::NonNegativeNumber);
  resumption->add_flag("--nothing-lost", flags.serial.is_nothing_lost,
                       "Go on from where the database is, after a planned move or ALTER");

  CLI::App& tag = *cli.add_subcommand("tag", "Work on tags")->require_subcommand(1);
  TagArguments& given = flags.tag;
  CLI::App* list = add(tag, "list", "Show all tags", list_tags, flags.as_json);
  CLI::App* create = add(tag, "add", "Add a tag", add_tag, given, flags.as_json);
  CLI::App* set = add(tag, "set", "Change a tag", set_tag, given, flags.as_json);
  CLI::App* reset =
      add(tag, "reset", "Have every node forget how far a tag has got", reset_tag, given.name);
  for (CLI::App* command : {show, list, create, set})
    command->add_flag("--json", flags.as_json, "Print JSON, and not a table");
  for (CLI::App* command : {create, set, reset})
    command->add_option("name", given.name)->required();
  option(create, "--redis-key", "KEY", given.redis_key, "An existing INCR key to go on from");
  for (CLI::App* command : {create, set}) {
    option(command, "--step", "N", given.step, "The least size of a range");
    option(command, "--max-id", "N", given.max_id, "The next ID to reserve; it only goes up");
    option(command, "--above", "[DATABASE.]TABLE.COLUMN", given.above,
           "Start above every key in this column");
    option(command, "--max-step", "N|none", given.max_step, "The greatest size of a range");
    option(command, "--strict-order", "true|false|none", given.strict_order,
           "Whether IDs rise across nodes");
    option(command, "--id-limit", "N|none", given.id_limit, "The highest ID allowed");
    option(command, "--clock-floor", "true|false|none", given.clock_floor,
           "Whether IDs follow the clock, which needs BIGINT keys")
        ->expected(0, 1)
        ->default_str("true");
    option(command, "--safety-gap", "N|none", given.safety_gap,
           "How many IDs to skip after a loss");
  }
}

// The node is destroyed before this returns, so no thread that may log is left for end_log().
Status run_on_node(const Action& command, const Flags& flags) {
  const Settings settings = TRY(load_settings(flags));
  const std::unique_ptr<Node> node = TRY(Node::open(settings));
  return command(*node);
}

int fail(const Error& error) {
  // The systemd unit does not restart after exit code 2, so that is only for errors that a retry
  // cannot fix.
  const int exit_code = Status(error).needs_operator() ? 2 : 1;
  end_log(fmt::format("leafd: {}\n", error.detail), exit_code);
  return exit_code;
}

int run(int argc, char** argv) {
  CLI::App cli("leafd hands out unique IDs over HTTP.", "leafd");
  Flags flags;
  declare_flags(cli, flags);
  // We report unknown arguments ourselves, because CLI11 would print them with any password in
  // them.
  cli.fallthrough()->allow_extras()->require_subcommand(0, 1);
  Action command;
  declare_commands(cli, flags, command);
  try {
    cli.parse(argc, argv);
  } catch (const CLI::ParseError& stop) {
    return cli.exit(stop) == 0 ? 0 : 2;
  }
  if (const std::vector<std::string> extras = cli.remaining(true); !extras.empty()) {
    const std::string name = extras.front().substr(0, extras.front().find_first_of("=:"));
    return fail(bad_setting("unknown argument {}; see leafd --help", in_quotes(name)));
  }

  const Status outcome = run_on_node(command, flags);
  if (!outcome) return fail(outcome.error());
  if (std::fflush(stdout) != 0) {
    return fail({ErrorCode::system_failure,
                 "cannot write to standard output: " + std::generic_category().message(errno)});
  }
  end_log("", 0);
  return 0;
}

}  // namespace
}  // namespace leafd::cli

int main(int argc, char** argv) {
  // A write beyond `ulimit -f` then fails, as on a full disk, and does not kill the process.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return leafd::cli::run(argc, argv);
  } catch (const std::exception& failure) {
    return leafd::cli::fail({leafd::ErrorCode::system_failure, failure.what()});
  }
}
