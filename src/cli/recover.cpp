#include "base/text.h"
#include "cli/commands.h"
#include "http/caller.h"
#include "node/node_marks.h"
#include "node/recovery.h"

namespace leafd::cli {
namespace {

// One store, and what to do to it.
struct StorePlan {
  TagStore& store;
  Evidence evidence;
  std::vector<Recovery> tags;
};

Result<NodeMarks> ask_node(std::string_view url, const Settings& settings,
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
        fmt::format("{} wants a token that is not limited to some tags; give this "
                    "command the node's auth.tokens, or --token-file",
                    in_quotes(url)));
  }
  std::optional<NodeMarks> marks = from_marks_page(reply.body);
  if (reply.status != 200 || !marks) {
    return Error{ErrorCode::store_unavailable,
                 "{} answered {} and gave no marks; if it is an older leafd, name its "
                 "state directory with --marks",
                 in_quotes(url), reply.status};
  }
  return std::move(*marks);
}

Result<StorePlan> plan_store(const Settings& settings, const CounterStore& store,
                             const RecoverArguments& arguments, bool is_only_store) {
  std::vector<Result<MarkTable>> answers{read_own_marks(settings.stores.state_dir, store.location)};
  for (const std::string& url : arguments.nodes) {
    NodeMarks marks = TRY(ask_node(url, settings, arguments));
    answers.push_back(choose_marks(std::move(marks), url, store.location, is_only_store));
  }
  for (const std::string& state_dir : arguments.state_dirs)
    answers.push_back(read_state_dir(state_dir, store.location, is_only_store));
  std::vector<MarkTable> node_marks;
  for (Result<MarkTable>& answer : answers) {
    if (!answer) return answer.error();
    node_marks.push_back(std::move(*answer));
  }

  std::vector<TagRow> rows = TRY(list_when_settled(*store.tags));
  const Evidence evidence{std::move(node_marks), std::move(rows), store.tags->view(), unix_us(),
                          /*has_named_nodes=*/answers.size() > 1};
  return StorePlan{*store.tags, evidence,
                   plan_recovery(evidence, settings.segment, arguments.is_nothing_lost)};
}

std::string describe_action(const Recovery& tag) {
  using enum Recovery::Action;
  std::string text = tag.action == none ? "none" : fmt::format("lift to {}", tag.lift.to);
  if (tag.action == add_back) text = "add back above the highest seen";
  if (tag.action == renew) text = "renew its stamp, with no gap";
  if (tag.action == not_possible) text = "CANNOT RECOVER";
  if (tag.restores_floor) text += ", and set clock_floor again";
  return tag.reason.empty() ? text : text + ": " + tag.reason;
}

void print_plan(const std::vector<Recovery>& tags) {
  std::vector<std::vector<std::string>> table{{"TAG", "MAX_ID", "HIGHEST_SEEN", " ACTION"}};
  for (const Recovery& tag : tags) {
    table.push_back({tag.row.name, tag.row.max_id < 0 ? "-" : std::to_string(tag.row.max_id),
                     tag.highest_seen ? std::to_string(*tag.highest_seen) : "-",
                     " " + describe_action(tag)});
  }
  print_table(std::move(table), {19, 19, 1});
}

}  // namespace

Status recover(Node& node, const RecoverArguments& arguments) {
  const Settings& settings = node.settings();
  const std::vector<CounterStore> stores = TRY(node.open_counter_stores());

  std::vector<StorePlan> plans;
  std::int64_t changes = 0;
  std::int64_t impossible = 0;
  for (const CounterStore& store : stores) {
    StorePlan plan = TRY(plan_store(settings, store, arguments, stores.size() == 1));
    fmt::print("{}\n", store.location.description);
    print_plan(plan.tags);
    changes += std::ranges::count_if(plan.tags, changes_store);
    impossible += std::ranges::count(plan.tags, Recovery::Action::not_possible, &Recovery::action);
    plans.push_back(std::move(plan));
  }
  // With --nothing-lost, write nothing if any tag cannot be recovered: if one counter went back,
  // the others may have too.
  const bool applies = arguments.applies && !(arguments.is_nothing_lost && impossible > 0);
  for (const StorePlan& plan : plans)
    TRY(applies ? apply_recovery(plan.tags, plan.evidence, settings, plan.store) : Status());
  if (applies) {
    fmt::print("Tags changed: {}.\n", changes);
  } else {
    fmt::print("Nothing was written.{}\n",
               changes > 0 && !arguments.applies ? " To carry this out, add --apply." : "");
  }
  if (impossible == 0) return {};
  return Error{ErrorCode::store_behind, "{} of the tags cannot be recovered like this; see above",
               impossible};
}

}  // namespace leafd::cli
