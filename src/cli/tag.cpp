#include "base/text.h"
#include "cli/commands.h"
#include "node/review.h"
#include "settings/readers.h"

namespace leafd::cli {
namespace {

// A reader that also takes "none". `reader` and `limits` are for any other value.
template <typename T, typename MakeReader, typename... Limits>
Reader or_none(std::optional<T>& field, MakeReader reader, Limits... limits) {
  return [&field, reader, limits...](std::string_view value) {
    field.reset();
    return value == "none" ? Status() : reader(field.emplace(), limits...)(value);
  };
}

// `row`, with the arguments' values in place of its own.
Result<TagRow> changed(TagRow row, const TagArguments& given) {
  const auto number = readers::number<std::int64_t>;
  TagOptions& options = row.options;
  const std::vector<std::tuple<const char*, std::optional<std::string>, Reader>> flags{
      {"--step", given.step, number(row.step, 1, largest_step)},
      {"--max-id", given.max_id, number(row.max_id, 1, int64_max)},
      {"--max-step", given.max_step, or_none(options.max_step, number, 1, largest_step)},
      {"--strict-order", given.strict_order, or_none(options.strict_order, readers::boolean)},
      {"--id-limit", given.id_limit, or_none(options.id_limit, number, 1, int64_max)},
      {"--clock-floor", given.clock_floor, or_none(options.clock_floor, readers::boolean)},
      {"--safety-gap", given.safety_gap,
       or_none(options.safety_gap, number, 0, 1'000'000'000'000'000'000)},
  };
  for (const auto& [flag, value, read] : flags) {
    const Status status = value ? read(trim(*value)) : Status();
    if (!status) return bad_setting("bad value for {}: {}", flag, status.error().detail);
  }
  return row;
}

bool has_options(const TagArguments& given) {
  return given.max_step || given.strict_order || given.id_limit || given.clock_floor ||
         given.safety_gap;
}

// One store, and the row that matches the tag's name there.
struct StoreRow {
  std::shared_ptr<TagStore> store;
  std::optional<TagRow> row;
  StoreView view;
};

// Asks every store before any is changed, so that a refusal leaves all as they were.
Result<std::vector<StoreRow>> look_up(Node& node, const TagArguments& given) {
  if (Status named = check_name(given.name); !named) return bad_setting(named.error().detail);
  TRY(changed({}, given));
  if (given.step && node.settings().source == SegmentSource::stub)
    return bad_setting("a stub table has no step; set segment.default_step");
  const auto stores = TRY(node.open_counter_stores());
  std::vector<StoreRow> store_rows;
  for (const std::shared_ptr<TagStore>& store : stores) {
    const auto [rows, view] = TRY(store->find({&given.name, 1}));
    if (!rows.empty() && rows.front().is_ambiguous) return check_row(rows.front()).error();
    store_rows.push_back({store, rows.empty() ? std::nullopt : std::optional(rows.front()), view});
  }
  return store_rows;
}

// Reads the column that --above names. Without that flag, it returns one that imposes no limits.
Result<KeyColumn> read_above(Node& node, const TagArguments& given) {
  return given.above ? read_key_column(node, *given.above) : KeyColumn();
}

// A column of keys says where its tag stood, so the tag goes on even while a break is open. The
// keys of a code say nothing about its tag.
Status let_tag_go_on(Node& node, const TagRow& row) {
  if (stopped_under_tag(node.settings(), row.name).front().scheme == "code") return {};
  for (const GuardedBackend& guarded : node.guarded()) {
    OpenStore store = TRY(open_store(node, guarded, /*may_create=*/false));
    if (!store.records || !store.tags) continue;
    const Result<guard::Origin> origin = record_origin(store);
    if (origin.failed_with(ErrorCode::bad_schema)) continue;  // No node has run there yet.
    TRY(origin.status());
    if (!origin->open && !row.stamp.is_stopped()) continue;
    TRY(store.records->write_stamps(
        guard::Kind::tag, {{row.name, guard::stamp_for_resuming(row.stamp, 0, *origin)}}));
  }
  return {};
}

// With segment.marks_only, each node must forget the tag by itself.
Status forget_own_mark(Node& node, const std::string& tag) {
  // A running node would still hold the tag's IDs, and its mark, in memory.
  TRY(node.claim_state_dir("stop it first"));
  const StatePointer state = TRY(node.state());
  std::int64_t highest = 0;
  for (const GuardedBackend& store : node.guarded()) {
    const auto marks = guard::Marks::open(state, store.scope());
    marks->change(guard::Kind::tag, tag, [&](guard::Mark& mark) {
      highest = std::max(highest, std::exchange(mark, {}).highest);
    });
  }
  TRY(state->save());
  if (highest > 0) {
    fmt::print(
        "This node no longer knows that tag {} reached {}. Do the same on every other node.\n",
        in_quotes(tag), highest);
    return {};
  }
  return Error{ErrorCode::unknown_tag,
               "this node has no mark for tag {}; give this command the node's own --config, --db "
               "and --state-dir",
               in_quotes(tag)};
}

// Returns the row as the command would leave it, or the reason to refuse the change.
Result<TagRow> wanted_row(const TagRow& before, const TagArguments& given, const KeyColumn& column,
                          const Settings& settings, const StoreView& view) {
  TagRow row = *changed(before, given);
  if (given.above) row.max_id = std::max(row.max_id, column.first_free);
  if (!given.clock_floor && !given.id_limit && !given.max_id && !given.above) return row;
  TagRow limited = row;
  apply_id_limit(limited, settings.segment);
  const bool floored = TRY(has_clock_floor(limited, false, settings.segment, view, unix_us()));
  if (floored && column.highest_key < int64_max) {
    return bad_request(
        "the IDs of a clock floor do not fit a column of type {}; alter it to BIGINT "
        "first, or add --clock-floor false",
        column.type);
  }
  return row;
}

std::vector<std::string> remarks_on(const KeyColumn& column, const TagRow& row) {
  std::vector<std::string> remarks = column.remarks;
  if (column.is_auto_increment) {
    remarks.emplace_back(
        "Warning: the column still has AUTO_INCREMENT or a default, so an insert without a key can "
        "take an ID that leafd hands out too. Remove that attribute, and set --above again.");
  }
  if (column.highest_key < highest_id(row.options)) {
    remarks.push_back(
        fmt::format("The column is of type {}. To keep IDs within it, set --id-limit {}.",
                    column.type, column.highest_key));
  }
  return remarks;
}

template <typename T>
std::string text_or(const std::optional<T>& value, const char* otherwise) {
  return value ? fmt::to_string(*value) : otherwise;
}

// IDs are strings, as in every reply.
std::string to_json(const TagRow& row) {
  const TagOptions& options = row.options;
  return fmt::format(
      R"({{"name":{},"max_id":"{}","step":{},"max_step":{},"strict_order":{},"id_limit":{},)"
      R"("clock_floor":{},"safety_gap":{}}})",
      in_quotes(row.name), row.max_id, row.step, text_or(options.max_step, "null"),
      text_or(options.strict_order, "null"),
      options.id_limit ? fmt::format("\"{}\"", *options.id_limit) : "null",
      text_or(options.clock_floor, "null"), text_or(options.safety_gap, "null"));
}

std::vector<std::string> to_cells(const TagRow& row) {
  const TagOptions& options = row.options;
  return {row.name,
          std::to_string(row.max_id),
          std::to_string(row.step),
          text_or(options.max_step, "-"),
          text_or(options.strict_order, "-"),
          text_or(options.id_limit, "-"),
          text_or(options.clock_floor, "-"),
          text_or(options.safety_gap, "-")};
}

Status print_tags(const Node& node, std::vector<TagRow> rows, bool as_json) {
  for (TagRow& row : rows) apply_id_limit(row, node.settings().segment);
  std::ranges::stable_sort(rows, {}, &TagRow::name);
  if (as_json) {
    fmt::print("[{}]\n", joined(mapped(rows, to_json), ",\n "));
    return {};
  }
  std::vector<std::vector<std::string>> table{{"TAG", "MAX_ID", "STEP", "MAX_STEP", "STRICT_ORDER",
                                               "ID_LIMIT", "CLOCK_FLOOR", "SAFETY_GAP"}};
  std::ranges::transform(rows, std::back_inserter(table), to_cells);
  print_table(std::move(table), {19, 10, 10, 12, 12, 11, 10});
  return {};
}

// Reads the tag back after a change, and prints it with what the operator should know.
Status report_on(const Node& node, const std::vector<StoreRow>& store_rows, const std::string& tag,
                 const std::vector<std::string>& remarks, bool as_json) {
  std::vector<TagRow> rows;
  for (const StoreRow& store_row : store_rows) {
    if (const std::optional<TagRow> row = TRY(store_row.store->find_one(tag))) rows.push_back(*row);
  }
  for (const std::string& remark : remarks) fmt::print(stderr, "{}\n", remark);
  return print_tags(node, std::move(rows), as_json);
}

}  // namespace

Status list_tags(Node& node, bool as_json) {
  const auto stores = TRY(node.open_counter_stores());
  std::vector<TagRow> all;
  for (const std::shared_ptr<TagStore>& store : stores) {
    std::vector<TagRow> rows = TRY(store->list()).rows;
    std::ranges::move(rows, std::back_inserter(all));
  }
  return print_tags(node, std::move(all), as_json);
}

Status add_tag(Node& node, const TagArguments& arguments, bool as_json) {
  const Settings& settings = node.settings();
  const std::vector<StoreRow> store_rows = TRY(look_up(node, arguments));
  const bool sets_counter = arguments.max_id || arguments.above;
  const auto has_row = [](const StoreRow& store_row) { return store_row.row.has_value(); };
  const auto first = std::ranges::find_if(store_rows, has_row);
  const bool is_complete = std::ranges::all_of(store_rows, has_row);
  if (is_complete || (first != store_rows.end() && (sets_counter || has_options(arguments)))) {
    return bad_request("tag {} exists already{} change it with `leafd tag set`",
                       in_quotes(first->row->name),
                       is_complete ? ";" : " on some servers; add it without values, and then");
  }
  const KeyColumn column = TRY(read_above(node, arguments));
  const TagRow row = TRY(wanted_row({arguments.name, 1, settings.segment.default_step}, arguments,
                                    column, settings, store_rows.front().view));
  for (const auto& [store, existing, view] : store_rows) {
    if (existing) continue;
    // Set the options first, so that they apply from the first ID.
    if (has_options(arguments)) TRY(store->set_options(row.name, row.options));
    TRY(arguments.redis_key ? store->adopt(row, *arguments.redis_key) : store->add(row));
    // A node may have just auto-created the tag with a lower counter, so lift it as well.
    if (sets_counter) TRY(store->lift_one({row.name, row.max_id}));
  }
  if (arguments.above) TRY(let_tag_go_on(node, row));
  return report_on(node, store_rows, arguments.name, remarks_on(column, row), as_json);
}

Status set_tag(Node& node, const TagArguments& arguments, bool as_json) {
  const Settings& settings = node.settings();
  const bool sets_counter = arguments.max_id || arguments.above;
  if (!arguments.step && !sets_counter && !has_options(arguments))
    return bad_setting("name what to set; see leafd tag set --help");
  const std::vector<StoreRow> store_rows = TRY(look_up(node, arguments));
  const KeyColumn column = TRY(read_above(node, arguments));

  std::vector<TagRow> rows;
  bool lowers_all = true;
  for (const auto& [store, before, view] : store_rows) {
    if (!before || before->name != arguments.name) return unknown_tag(arguments.name);
    const TagRow row = TRY(wanted_row(*before, arguments, column, settings, view));
    lowers_all = lowers_all && row.max_id < before->max_id;
    rows.push_back(row);
  }
  if (lowers_all) {
    return bad_request(
        "tag {} is at {} already, and a lower max_id would repeat IDs; nothing was changed",
        in_quotes(arguments.name), store_rows.front().row->max_id);
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    TagStore& store = *store_rows.at(i).store;
    const TagRow& row = rows[i];
    if (has_options(arguments)) TRY(store.set_options(row.name, row.options));
    if (sets_counter) TRY(store.lift_one({row.name, row.max_id}));
    if (arguments.step) TRY(store.set_step(row.name, row.step));
  }
  if (arguments.above) TRY(let_tag_go_on(node, rows.front()));
  std::vector<std::string> remarks = remarks_on(column, rows.front());
  if (sets_counter)
    remarks.insert(remarks.begin(),
                   "Running nodes serve their buffered IDs first; restart them to skip those.");
  return report_on(node, store_rows, arguments.name, remarks, as_json);
}

Status reset_tag(Node& node, const std::string& tag) {
  if (Status named = check_name(tag); !named) return bad_setting(named.error().detail);
  if (node.counter_backends().empty()) return segments_off();
  if (node.settings().segment.marks_only) return forget_own_mark(node, tag);

  std::optional<TagRow> row;
  for (const GuardedBackend& guarded : node.guarded()) {
    OpenStore store = TRY(open_store(node, guarded, /*may_create=*/true));
    if (!store.tags) continue;
    const Review review = TRY(review_store(store, {}));
    guard::Stamp stamp = review.tags.stamp_of(tag);
    stamp = {.generation = std::max(review.store.server.now_ms * 1000, stamp.generation + 1),
             .settled_for = stamp.stopped_for};
    TRY(store.records->write_stamps(guard::Kind::tag, {{tag, stamp}}));
    row = TRY(store.tags->find_one(tag));
  }
  fmt::print(
      "Every node forgets how far tag {} has got. {}\n", in_quotes(tag),
      row ? fmt::format("It goes on from {}, where its counter stands. To start it over, delete "
                        "its row, run this again, and add the tag anew.",
                        row->max_id)
          : "It has no row, and starts over when you add it.");
  return {};
}

Result<KeyColumn> read_key_column(Node& node, std::string_view column) {
  Backend& backend = node.db()->is_local() ? *node.counter_backends().front() : *node.db();
  return backend.read_key_column(trim(column));
}

void print_table(std::vector<std::vector<std::string>> rows, const std::vector<int>& widths) {
  std::size_t name_width = 0;
  for (std::vector<std::string>& row : rows) {
    // A name is in quotes only if it could be misread.
    std::string& name = row.front();
    if (in_quotes(name) != '"' + name + '"' || name.find(' ') != name.npos || name.empty())
      name = in_quotes(name);
    name_width = std::max(name_width, name.size());
  }
  for (const std::vector<std::string>& row : rows) {
    fmt::print("{:<{}}", row.front(), name_width);
    for (std::size_t i = 0; i < widths.size(); ++i) fmt::print(" {:>{}}", row.at(i + 1), widths[i]);
    fmt::print("\n");
  }
}

}  // namespace leafd::cli
