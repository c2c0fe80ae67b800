#include <unistd.h>

#include <deque>

#include "base/text.h"
#include "cli/commands.h"
#include "guard/encoding.h"
#include "http/caller.h"
#include "node/recovery.h"
#include "node/state.h"
#include "schemes/serial/serial_check.h"

namespace leafd::cli {
namespace {

Result<guard::KnowledgeByStore> ask_node(std::string_view url, const Settings& settings,
                                         const RecoverArguments& arguments) {
  if (url.ends_with('/')) url.remove_suffix(1);
  // If nodes ask their callers for a certificate, the command shows that of its own node.
  http::TlsFiles files;
  if (!settings.tls_client_ca.empty()) files = {settings.tls_certificate, settings.tls_key};
  files.authorities = arguments.ca_file;
  http::Peer peer = TRY(http::Peer::from(url, files, arguments.token_file));
  for (const Token& token : settings.tokens) {
    if (peer.token.empty() && !token.rights.tags) peer.token = token.secret;
  }
  const http::Fetched reply = TRY(http::fetch(peer, "/api/marks", 30s));
  if (reply.status == 401 || reply.status == 403) {
    return bad_setting(
        "{} wants a token that is not limited to some tags; give this "
        "command the node's auth.tokens, or --token-file",
        in_quotes(url));
  }
  std::optional<guard::KnowledgeByStore> marks = guard::from_marks_page(reply.body);
  if (reply.status != 200 || !marks) {
    return Error{ErrorCode::store_unavailable,
                 "{} answered {} and gave no marks; name its state directory with --marks",
                 in_quotes(url), reply.status};
  }
  return std::move(*marks);
}

Result<guard::KnowledgeByStore> read_state_dir(const std::string& state_dir) {
  const StatePointer state = TRY(read_state(state_dir));
  guard::KnowledgeByStore stores;
  for (const std::string& scope : guard::Marks::scopes_in(*state))
    stores[scope] = guard::Marks(state, scope).knowledge();
  return stores;
}

Result<std::vector<guard::Knowledge>> gather_marks(const Node& local, const GuardedBackend& store,
                                                   const RecoverArguments& arguments) {
  std::vector<std::pair<std::string, guard::KnowledgeByStore>> named;
  for (const std::string& url : arguments.nodes)
    named.emplace_back(url, TRY(ask_node(url, local.settings(), arguments)));
  for (const std::string& state_dir : arguments.state_dirs)
    named.emplace_back(state_dir, TRY(read_state_dir(state_dir)));

  std::vector<guard::Knowledge> nodes{TRY(read_own_knowledge(local.settings(), store))};
  for (const auto& [name, stores] : named) {
    // If there is only one store, a node that knows only one is taken to mean it. That allows for a
    // dump that was loaded under another database name.
    const bool may_guess = local.guarded().size() == 1 && stores.size() == 1;
    const auto own = may_guess ? stores.begin() : stores.find(store.scope().name());
    if (own != stores.end()) {
      nodes.push_back(own->second);
    } else if (store.backend->keeps_counters()) {
      return bad_setting("{} has no marks for {}; check it, or leave it out", in_quotes(name),
                         store.description());
    }
  }
  // To run this command is to say that marks from other hosts belong to this system.
  for (guard::Knowledge& node : nodes) {
    for (guard::MarkTable& marks : node.marks) {
      for (auto& [name, mark] : marks) mark.is_foreign = false;
    }
  }
  return nodes;
}

Result<RecoveryRequest> read_request(Node& node, const RecoverArguments& arguments) {
  RecoveryRequest request{.nodes = {}, .is_nothing_lost = arguments.is_nothing_lost};
  if (arguments.skip) {
    request.skip = parse_integer(trim(*arguments.skip));
    if (request.skip.value_or(-1) < 0) return bad_setting("--skip needs a whole number, 0 or more");
    if (request.is_nothing_lost) return bad_setting("give either --skip or --nothing-lost");
  }
  for (const std::string& given : arguments.key_columns) {
    const std::size_t equals = given.rfind('=');
    if (equals == given.npos) return bad_setting("--above needs TAG=TABLE.COLUMN");
    const std::string tag = given.substr(0, equals);
    if (stopped_under_tag(node.settings(), tag).front().scheme == "code") {
      return bad_setting("tag {} serves codes, whose order a column does not show; use --skip",
                         in_quotes(tag));
    }
    const std::shared_ptr<TagStore> tags = TRY(node.open_counter_stores()).front();
    if (!TRY(tags->find_one(tag))) return unknown_tag(tag);
    const KeyColumn column = TRY(read_key_column(node, given.substr(equals + 1)));
    for (const std::string& remark : column.remarks) fmt::print(stderr, "{}\n", remark);
    request.first_free[tag] = std::max(request.first_free[tag], column.first_free);
  }
  return request;
}

void print_lines(const std::string& subject, const std::string& value,
                 const std::vector<Recovery::Line>& lines) {
  if (lines.empty()) return;
  std::vector<std::vector<std::string>> table{{subject, value, "HIGHEST_SEEN", " ACTION"}};
  for (const Recovery::Line& line : lines)
    table.push_back({line.name, line.counter, line.highest_seen, " " + line.action});
  print_table(std::move(table), {19, 19, 1});
}

// Puts the counters of each serial that has many below its own line.
Result<std::vector<Recovery::Line>> with_series(Node& node,
                                                const std::vector<Recovery::Line>& serials) {
  std::vector<Recovery::Line> lines;
  for (const Recovery::Line& serial : serials) {
    lines.push_back(serial);
    const std::vector<serial::SeriesLine> counters = TRY(series_of(node, serial.name));
    for (const auto& [series, last, is_stopped] : counters) {
      const bool waits = is_stopped || serial.action.starts_with("STOPPED");
      lines.push_back({fmt::format("  {}", series.empty() ? serial.name : series), last, "-",
                       waits ? "STOPPED: " + serial::resume_command(serial.name, series) : "none"});
    }
  }
  return lines;
}

// A terminal gets one line that is redrawn. A file gets a line for each tenth.
Progress progress_bar() {
  return [tenths = std::int64_t{0}](std::int64_t done, std::int64_t total) mutable {
    constexpr std::int64_t width = 30;
    const bool is_terminal = ::isatty(STDERR_FILENO) == 1;
    const std::int64_t former = std::exchange(tenths, done * 10 / total);
    if ((former == 0 && done == total) || (!is_terminal && former == tenths)) return;
    std::ignore = std::fflush(stdout);
    fmt::print(stderr, "[{:<{}}] {} of {} tags{}", std::string(done * width / total, '#'), width,
               done, total, is_terminal && done < total ? '\r' : '\n');
  };
}

}  // namespace

Status recover(Node& node, const RecoverArguments& arguments) {
  if (node.guarded().empty()) return segments_off();
  node.add_stored_serials();
  const RecoveryRequest given = TRY(read_request(node, arguments));

  // Every store is planned before any is changed, so that an error in one leaves all as they were.
  std::deque<std::tuple<OpenStore, RecoveryRequest, Recovery>> plans;
  for (const GuardedBackend& guarded : node.guarded()) {
    RecoveryRequest request = given;
    request.nodes = TRY(gather_marks(node, guarded, arguments));
    OpenStore store = TRY(open_store(node, guarded, /*may_create=*/arguments.applies));
    Recovery plan = TRY(plan_recovery(store, request));
    if (node.guarded().size() > 1) fmt::print("{}\n", guarded.description());
    fmt::print("{}\n", plan.summary);
    print_lines("TAG", "MAX_ID", plan.tags);
    print_lines("SERIAL", "LAST", TRY(with_series(node, plan.serials)));
    plans.emplace_back(std::move(store), std::move(request), std::move(plan));
  }

  Status outcome;
  bool has_changes = false;
  std::int64_t changed_tags = 0;
  for (auto& [store, request, plan] : plans) {
    has_changes = has_changes || plan.changes_store();
    if (arguments.applies)
      changed_tags += TRY(apply_recovery(store, request, plan, progress_bar()));
    if (outcome) outcome = plan.outcome;
  }
  if (arguments.applies) {
    // Once this has returned, no node refuses a caller for what it has repaired.
    if (has_changes) std::this_thread::sleep_for(refusal_lifetime + 50ms);
    fmt::print("Tags changed: {}.\n", changed_tags);
  } else {
    fmt::print("Nothing was written.{}\n", has_changes ? " To carry this out, add --apply." : "");
  }
  return outcome;
}

Status resume(Node& node, const ResumeArguments& arguments) {
  if (arguments.is_nothing_lost != arguments.last_issued.empty())
    return bad_setting("give either --after, with the highest serial issued, or --nothing-lost");
  node.add_stored_serials();
  fmt::print("{}\n",
             TRY(resume_serial(node, arguments.name,
                               {arguments.series, arguments.last_issued, arguments.written_off})));
  return {};
}

}  // namespace leafd::cli
