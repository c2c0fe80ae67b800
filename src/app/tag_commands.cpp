#include "app/tag_commands.h"

#include <fmt/core.h>

#include "api/draw_request.h"
#include "app/setting_values.h"
#include "app/stores.h"
#include "app/tag_output.h"
#include "base/state_dir.h"
#include "base/text.h"
#include "store/mysql/key_column.h"

namespace leafd::app {
namespace {

template <typename T>
Reader or_none(std::optional<T>& field, const std::function<Reader(T&)>& reader) {
  return [&field, reader](std::string_view value) {
    field.reset();
    return value == "none" ? Status() : reader(field.emplace())(value);
  };
}

// `row`, with the arguments' values in place of its own.
Result<TagRow> changed(TagRow row, const TagArguments& given) {
  const auto up_to = [](std::int64_t most) {
    return [most](std::int64_t& field) { return number(field, 1, most); };
  };
  const auto gap = [](std::int64_t& field) { return number(field, 0, 1'000'000'000'000'000'000); };
  constexpr std::int64_t largest_step = std::numeric_limits<std::int32_t>::max();
  const std::vector<std::tuple<const char*, std::optional<std::string>, Reader>> flags{
      {"--step", given.step, number(row.step, 1, largest_step)},
      {"--max-id", given.max_id, number(row.max_id, 1, int64_max)},
      {"--max-step", given.max_step,
       or_none<std::int64_t>(row.options.max_step, up_to(largest_step))},
      {"--strict-order", given.strict_order, or_none<bool>(row.options.strict_order, boolean)},
      {"--id-limit", given.id_limit, or_none<std::int64_t>(row.options.id_limit, up_to(int64_max))},
      {"--clock-floor", given.clock_floor, or_none<bool>(row.options.clock_floor, boolean)},
      {"--safety-gap", given.safety_gap, or_none<std::int64_t>(row.options.safety_gap, gap)},
  };
  for (const auto& [flag, value, read] : flags) {
    const Status status = value ? read(trim(*value)) : Status();
    if (!status) return invalid(fmt::format("bad value for {}: {}", flag, status.error().detail));
  }
  return row;
}

bool has_options(const TagArguments& given) {
  return given.max_step || given.strict_order || given.id_limit || given.clock_floor ||
         given.safety_gap;
}

// One store, and the row that matches the tag's name there.
struct Holder {
  std::shared_ptr<TagStore> store;
  std::optional<TagRow> row;
};

// Asks every store before any is changed, so that a refusal leaves all as they were.
Result<std::vector<Holder>> look_up(const Settings& settings, const TagArguments& given) {
  if (Status named = api::check_name(given.name); !named) return invalid(named.error().detail);
  if (const Result<TagRow> row = changed({}, given); !row) return row.error();
  if (given.step && settings.source == SegmentSource::stub)
    return invalid("a stub table has no step; set segment.default_step");
  const Result<std::vector<Store>> stores = configured_stores(settings);
  if (!stores) return stores.error();
  if (stores->empty()) return segments_off();

  std::vector<Holder> holders;
  for (const Store& configured : *stores) {
    const std::shared_ptr<TagStore> store = configured.open();
    const Result<std::optional<TagRow>> row = store->find_one(given.name);
    if (!row) return row.error();
    if (row->value_or(TagRow()).is_ambiguous) return check_row(row->value_or(TagRow())).error();
    holders.push_back({store, *row});
  }
  return holders;
}

using KeyColumn = std::optional<mysql::KeyColumn>;

// Nothing unless --above names a column.
Result<KeyColumn> read_above(const Settings& settings, const TagArguments& given) {
  if (!given.above) return {};
  const auto* db = std::get_if<MysqlUrl>(&settings.db);
  if (db == nullptr && settings.stub_servers.empty())
    return invalid("--above needs a mysql:// URL in db; read the highest key, and use --max-id");
  mysql::Session session(db != nullptr ? *db : settings.stub_servers.front());
  const Result<mysql::KeyColumn> column = read_key_column(session, trim(*given.above));
  if (!column) return column.error();
  return KeyColumn(*column);
}

// The row as the command would leave it, or why it must not.
Result<TagRow> wanted_row(const TagRow& before, const TagArguments& given, const KeyColumn& column,
                          const Settings& settings, const TagStore& store) {
  TagRow row = *changed(before, given);
  if (column) row.max_id = std::max(row.max_id, column->first_free);
  if (!given.clock_floor && !given.id_limit && !given.max_id && !column) return row;
  const Result<bool> floored =
      has_clock_floor(row, false, settings.segment, store.view(), unix_us());
  if (!floored) return floored.error();
  if (*floored && column && column->highest_key < int64_max) {
    return Error{ErrorCode::bad_request,
                 fmt::format("the IDs of a clock floor do not fit a column of type {}; alter it to "
                             "BIGINT first, or add --clock-floor false",
                             column->type)};
  }
  return row;
}

void advise_on(const KeyColumn& column, const TagRow& row) {
  if (column && column->is_auto_increment) {
    fmt::print(stderr,
               "Warning: the column still has AUTO_INCREMENT, so an insert without a key can take "
               "an ID that leafd hands out too. Remove that attribute, and set --above again.\n");
  }
  if (column && column->highest_key < highest_id(row.options)) {
    fmt::print(stderr, "The column is of type {}. To keep IDs within it, set --id-limit {}.\n",
               column->type, column->highest_key);
  }
}

Status print_now(const std::vector<Holder>& holders, const TagArguments& given) {
  std::vector<TagRow> rows;
  for (const Holder& holder : holders) {
    const Result<std::optional<TagRow>> row = holder.store->find_one(given.name);
    if (!row) return row.error();
    if (!*row) continue;
    rows.push_back(**row);
    // So that a new tag is protected from the next backup on, even if no node runs.
    if (holder.store->view().is_settling) continue;
    if (Status stamped = holder.store->write_stamps({&rows.back(), 1}); !stamped) return stamped;
  }
  print_tags(rows, given.as_json);
  return {};
}

}  // namespace

Status list_tags(const Settings& settings, const TagArguments& arguments) {
  const Result<std::vector<Store>> stores = configured_stores(settings);
  if (!stores) return stores.error();
  if (stores->empty()) return segments_off();
  std::vector<TagRow> all;
  for (const Store& store : *stores) {
    const Result<std::vector<TagRow>> rows = store.open()->list();
    if (!rows) return rows.error();
    all.insert(all.end(), rows->begin(), rows->end());
  }
  print_tags(std::move(all), arguments.as_json);
  return {};
}

Status add_tag(const Settings& settings, const TagArguments& arguments) {
  const Result<std::vector<Holder>> holders = look_up(settings, arguments);
  if (!holders) return holders.error();
  const bool sets_counter = arguments.max_id || arguments.above;
  const auto has_row = [](const Holder& holder) { return holder.row.has_value(); };
  const auto first = std::ranges::find_if(*holders, has_row);
  const bool is_complete = std::ranges::all_of(*holders, has_row);
  if (is_complete || (first != holders->end() && (sets_counter || has_options(arguments)))) {
    return Error{
        ErrorCode::bad_request,
        fmt::format("tag {} exists already{} change it with `leafd tag set`",
                    in_quotes(first->row->name),
                    is_complete ? ";" : " on some servers; add it without values, and then")};
  }
  const Result<KeyColumn> column = read_above(settings, arguments);
  if (!column) return column.error();
  const Result<TagRow> row = wanted_row({arguments.name, 1, settings.segment.default_step},
                                        arguments, *column, settings, *holders->front().store);
  if (!row) return row.error();
  for (const auto& [store, existing] : *holders) {
    if (existing) continue;
    // The options first, so that they hold from the first ID.
    Status status = has_options(arguments) ? store->set_options(row->name, row->options) : Status();
    if (status)
      status = arguments.redis_key ? store->adopt(*row, *arguments.redis_key) : store->add(*row);
    // In case a node has just created the tag by itself.
    if (status && sets_counter) status = store->lift_one({row->name, row->max_id});
    if (!status) return status;
  }
  advise_on(*column, *row);
  return print_now(*holders, arguments);
}

Status set_tag(const Settings& settings, const TagArguments& arguments) {
  const bool sets_counter = arguments.max_id || arguments.above;
  if (!arguments.step && !sets_counter && !has_options(arguments))
    return invalid("name what to set; see leafd tag set --help");
  const Result<std::vector<Holder>> holders = look_up(settings, arguments);
  if (!holders) return holders.error();
  const Result<KeyColumn> column = read_above(settings, arguments);
  if (!column) return column.error();

  std::vector<TagRow> rows;
  bool lowers_all = true;
  for (const auto& [store, before] : *holders) {
    if (!before || before->name != arguments.name) return unknown_tag(arguments.name);
    const Result<TagRow> row = wanted_row(*before, arguments, *column, settings, *store);
    if (!row) return row.error();
    lowers_all = lowers_all && row->max_id < before->max_id;
    rows.push_back(*row);
  }
  if (lowers_all) {
    return Error{
        ErrorCode::bad_request,
        fmt::format(
            "tag {} is at {} already, and a lower max_id would repeat IDs; nothing was changed",
            in_quotes(arguments.name), holders->front().row->max_id)};
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    TagStore& store = *holders->at(i).store;
    const TagRow& row = rows[i];
    Status status = has_options(arguments) ? store.set_options(row.name, row.options) : Status();
    if (status && sets_counter) status = store.lift_one({row.name, row.max_id});
    if (status && arguments.step) status = store.set_step(row.name, row.step);
    if (!status) return status;
  }
  if (sets_counter)
    fmt::print(stderr,
               "Running nodes serve their buffered IDs first; restart them to skip those.\n");
  advise_on(*column, rows.front());
  return print_now(*holders, arguments);
}

Status reset_tag(const Settings& settings, const TagArguments& arguments) {
  const std::string& tag = arguments.name;
  // A running node would still hold the tag's IDs, and its mark, in memory.
  const Result<StateDirLock> lock = StateDirLock::acquire(settings.state_dir, "stop it first");
  if (!lock) return lock.error();
  const Result<std::vector<Store>> stores = configured_stores(settings);
  if (!stores) return stores.error();

  bool had_mark = false;
  for (const Store& store : *stores) {
    const auto marks = Marks::open(settings.state_dir, store.scope);
    if (!marks) return marks.error();
    const std::optional<Mark> mark = (*marks)->get(tag);
    if (!mark) continue;
    if (Status forgotten = (*marks)->forget(tag); !forgotten) return forgotten;
    fmt::print(
        "This node no longer knows that tag {} reached {}. Do the same on every other node.\n",
        in_quotes(tag), mark->max_id);
    had_mark = true;
  }
  if (had_mark) return {};
  return Error{ErrorCode::unknown_tag,
               fmt::format("this node has no mark for tag {}; give this command the node's own "
                           "--config, --db and --state-dir",
                           in_quotes(tag))};
}

}  // namespace leafd::app
