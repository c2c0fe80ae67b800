#include "app/recover.h"

#include <fmt/core.h>

#include "app/recovery_plan.h"
#include "app/tag_output.h"
#include "app/witnesses.h"
#include "base/text.h"

namespace leafd::app {
namespace {

// One store, and what to do to it.
struct StorePlan {
  std::shared_ptr<TagStore> store;
  Evidence evidence;
  std::vector<Recovery> tags;
};

Result<std::vector<MarkTable>> ask_witnesses(const Settings& settings, const Store& store,
                                             const RecoverArguments& arguments, bool may_guess) {
  std::vector<Result<MarkTable>> answers;
  answers.push_back(read_own_marks(settings, store));
  for (const std::string& url : arguments.nodes)
    answers.push_back(ask_node(url, settings, store, may_guess));
  for (const std::string& state_dir : arguments.state_dirs)
    answers.push_back(read_state_dir(state_dir, store, may_guess));

  std::vector<MarkTable> witnesses;
  for (Result<MarkTable>& answer : answers) {
    if (!answer) return answer.error();
    witnesses.push_back(std::move(*answer));
  }
  return witnesses;
}

Result<StorePlan> plan_store(const Settings& settings, const Store& configured,
                             const RecoverArguments& arguments, bool is_only_store) {
  Result<std::vector<MarkTable>> witnesses =
      ask_witnesses(settings, configured, arguments, is_only_store);
  if (!witnesses) return witnesses.error();
  const std::shared_ptr<TagStore> store = configured.open();
  Result<std::vector<TagRow>> rows = list_when_settled(*store);
  if (!rows) return rows.error();
  const Evidence evidence{std::move(*witnesses), std::move(*rows), store->view(), unix_us(),
                          !arguments.nodes.empty() || !arguments.state_dirs.empty()};
  return StorePlan{store, evidence,
                   plan_recovery(evidence, settings.segment, arguments.is_nothing_lost)};
}

std::string describe_action(const Recovery& tag) {
  std::string text;
  switch (tag.action) {
    case Recovery::Action::none:
      text = "none";
      break;
    case Recovery::Action::lift:
      text = fmt::format("lift to {}", tag.lift.to);
      break;
    case Recovery::Action::add_back:
      text = "add back above the highest seen";
      break;
    case Recovery::Action::renew:
      text = "renew its stamp, with no gap";
      break;
    case Recovery::Action::not_possible:
      text = "CANNOT RECOVER";
      break;
  }
  if (tag.restores_floor) text += ", and set clock_floor again";
  return tag.reason.empty() ? text : text + ": " + tag.reason;
}

void print_plan(const std::vector<Recovery>& tags) {
  std::size_t width = 3;
  for (const Recovery& tag : tags) width = std::max(width, shown_name(tag.row.name).size());
  const auto print_line = [width](const std::string& name, const auto&... columns) {
    fmt::print("{:<{}}", name, width);
    fmt::print(" {:>19} {:>19}  {}\n", columns...);
  };
  print_line("TAG", "MAX_ID", "HIGHEST_SEEN", "ACTION");
  for (const Recovery& tag : tags) {
    print_line(shown_name(tag.row.name), tag.row.max_id < 0 ? "-" : std::to_string(tag.row.max_id),
               tag.highest_seen ? std::to_string(*tag.highest_seen) : "-", describe_action(tag));
  }
}

bool changes_counter(const Recovery& tag) {
  return tag.action != Recovery::Action::none && tag.action != Recovery::Action::not_possible;
}

Status restore_floor(TagStore& store, const Recovery& tag) {
  if (!tag.restores_floor) return {};
  TagOptions options = tag.row.options;
  options.clock_floor = true;
  return store.set_options(tag.row.name, options);
}

// The tag has the step 0 until it is lifted, so that no node serves it too early.
Status add_back(const StorePlan& plan, const Recovery& lost, const Settings& settings) {
  TagStore& store = *plan.store;
  const std::string& name = lost.row.name;
  if (Status added = store.add({name, lost.highest_seen.value_or(1), 0}); !added) return added;
  const Result<std::optional<TagRow>> found = store.find_one(name);
  if (!found) return found.error();
  const Recovery tag = plan_added_tag(found->value_or(lost.row), plan.evidence, settings.segment);
  if (tag.action == Recovery::Action::not_possible) {
    return Error{
        ErrorCode::store_behind,
        fmt::format("tag {} was added back with step 0, because {}", in_quotes(name), tag.reason)};
  }
  Status status = restore_floor(store, tag);
  if (status) status = store.lift_one(tag.lift);
  if (status && settings.source != SegmentSource::stub)
    status = store.set_step(name, lost.row.step);
  return status;
}

Status apply_plan(const StorePlan& plan, const Settings& settings) {
  TagStore& store = *plan.store;
  std::vector<Lift> lifts;
  for (const Recovery& tag : plan.tags) {
    const bool is_lost = tag.action == Recovery::Action::add_back;
    Status status = is_lost ? add_back(plan, tag, settings) : restore_floor(store, tag);
    if (!status) return status;
    if (changes_counter(tag) && !is_lost) lifts.push_back(tag.lift);
  }
  return in_batches<Lift>(lifts, [&](std::span<const Lift> batch) -> Status {
    const PerTag<std::monostate> lifted = store.lift(batch);
    if (!lifted) return lifted.error();
    const auto failed = std::ranges::find_if(*lifted, [](const Status& status) { return !status; });
    return failed == lifted->end() ? Status() : *failed;
  });
}

}  // namespace

Status recover(const Settings& settings, const RecoverArguments& arguments) {
  const Result<std::vector<Store>> stores = configured_stores(settings);
  if (!stores) return stores.error();
  if (stores->empty()) return segments_off();

  std::vector<StorePlan> plans;
  std::int64_t changes = 0;
  std::int64_t impossible = 0;
  for (const Store& store : *stores) {
    Result<StorePlan> plan = plan_store(settings, store, arguments, stores->size() == 1);
    if (!plan) return plan.error();
    fmt::print("{}\n", store.description);
    print_plan(plan->tags);
    changes += std::ranges::count_if(
        plan->tags, [](const Recovery& tag) { return changes_counter(tag) || tag.restores_floor; });
    impossible += std::ranges::count(plan->tags, Recovery::Action::not_possible, &Recovery::action);
    plans.push_back(std::move(*plan));
  }
  // One counter that went back shows that the others may have, too.
  const bool applies = arguments.applies && !(arguments.is_nothing_lost && impossible > 0);
  for (const StorePlan& plan : plans) {
    if (Status applied = applies ? apply_plan(plan, settings) : Status(); !applied) return applied;
  }
  if (applies) {
    fmt::print("Tags changed: {}.\n", changes);
  } else {
    fmt::print("Nothing was written.{}\n",
               changes > 0 && !arguments.applies ? " To carry this out, add --apply." : "");
  }
  std::fflush(stdout);
  if (impossible == 0) return {};
  return Error{ErrorCode::store_behind,
               fmt::format("{} of the tags cannot be recovered like this; see above", impossible)};
}

}  // namespace leafd::app
