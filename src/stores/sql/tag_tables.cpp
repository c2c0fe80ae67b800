#include "stores/sql/tag_tables.h"

#include <boost/algorithm/string/replace.hpp>
#include <unordered_map>

#include "base/log.h"

namespace leafd {
namespace {

// The tables are joined here, because on MySQL a JOIN fails if they differ in collation.
std::vector<TagRow> combine(const StampTable::Selected& stamps, const Rows& counters,
                            const Rows& options) {
  std::unordered_map<std::string_view, const Row*> options_by_tag(options.size());
  for (const Row& row : options) {
    if (const std::optional<std::string>& name = row.at(0)) options_by_tag[*name] = &row;
  }
  std::vector<TagRow> tags;
  tags.reserve(counters.size());
  for (const Row& row : counters) {
    TagRow& tag = tags.emplace_back(to_tag_row(row));
    if (const auto own = options_by_tag.find(tag.name); own != options_by_tag.end())
      tag.options = to_options(std::span(*own->second).subspan(1));
    tag.stamp = stamps.of(tag.name);
  }
  return tags;
}

// The columns of the answer are a shard and three sums: of the rows, the counters and the names.
// `name` is the bytes of a tag's name.
std::string select_digests(const SqlLink& link, std::string_view name, std::string_view columns,
                           std::string_view counter, std::string_view rows) {
  // The commas keep NULLs in their places. The sum of the counters rises with every reservation, so
  // none goes unnoticed even if the changes to two hashes cancel out.
  const std::string row = fmt::format("CONCAT_WS('', {}, ',', {})", link.hash(name),
                                      boost::replace_all_copy(std::string(columns), ",", ", ',',"));
  return fmt::format("SELECT {} & {}, SUM({}), SUM({}), SUM({}) FROM {} GROUP BY 1",
                     link.hash(name), shard_count - 1, link.hash(link.bytes_of(row)), counter,
                     link.hash(name), rows);
}

constexpr const char* select_nothing = "SELECT 1 LIMIT 0";

}  // namespace

Result<CounterTable::Survey> CounterTable::survey(SqlLink& link) {
  TableNames names = tables();
  names.emplace_back("leaf_stamp");
  std::vector<std::optional<std::int64_t>> copies = TRY(link.read_state(names)).copies;
  Layout layout = TRY(read_layout(link));
  const bool has_origin_table = copies.at(1).has_value();
  const bool has_stamp_table = copies.back().has_value();
  layout.has_stamps = keeps_stamps_ && has_origin_table && has_stamp_table;
  copies.pop_back();

  const std::lock_guard lock(mutex_);
  if (survey_.layout.has_options && !layout.has_options) {
    return Error{ErrorCode::store_unavailable,
                 "the table leaf_tag_option has vanished from {}, or the user has lost its grants "
                 "on it. Unless a dump is being loaded, bring it back or run `leafd init-db`; or "
                 "restart this node to go on without it",
                 describe(url_)};
  }
  if (survey_.copies.empty() && !layout.has_options) logger().warn("{}", no_options_advice);
  return survey_ = {layout, copies};
}

CounterTable::Survey CounterTable::last_survey() const {
  const std::lock_guard lock(mutex_);
  return survey_;
}

Result<TagReading> ServerTagStore::list() {
  // Always read the layout again, because columns and grants can change in the same copy of a
  // table.
  TRY(table_->survey(*link_));
  return find({});
}

Result<TagReading> ServerTagStore::find(std::span<const std::string> tags) {
  const auto texts = mapped(tags, [&](const std::string& tag) { return link_->text(tag); });
  const std::string options = fmt::format(
      "SELECT {} FROM leaf_tag_option{}", option_columns,
      tags.empty() ? "" : fmt::format(" WHERE biz_tag IN ({})", fmt::join(texts, ", ")));
  // RangeStore prescribes this order.
  const Answers answers = TRY(read([&](const Layout& layout) -> std::vector<std::string> {
    return {layout.has_stamps ? stamps_.select(tags) : select_nothing,
            table_->select_tags(layout, texts), layout.has_options ? options : select_nothing};
  }));
  return TagReading{
      combine(StampTable::to_selected(answers.rows.at(0)), answers.rows.at(1), answers.rows.at(2)),
      answers.view};
}

Result<ShardReading> ServerTagStore::read_digests(const Shards& known) {
  TRY(table_->survey(*link_));
  const std::string name = link_->bytes_of("biz_tag");
  const Answers answers = TRY(read([&](const Layout& layout) -> std::vector<std::string> {
    const char* columns = layout.has_update_time ? "max_id, step, update_time" : "max_id, step";
    const std::string stamps = select_digests(
        *link_, "name", "highest, generation, settled_for, stopped_for", "highest", stamps_.rows());
    const std::string options =
        select_digests(*link_, name, option_columns, "0", "leaf_tag_option");
    return {layout.has_stamps ? "SELECT " + stamps_.phase() : select_nothing,
            select_digests(*link_, name, columns, "max_id", quoted_table_),
            layout.has_stamps ? stamps : select_nothing,
            layout.has_options ? options : select_nothing};
  }));

  ShardReading reading{{}, answers.view};
  for (std::size_t i = 1; i < answers.rows.size(); ++i) {
    for (const Row& row : answers.rows[i]) {
      reading.shards[integer(row.at(0))].digest += std::hash<std::string>()(
          fmt::format("{} {} {}", i, row.at(1).value_or(""), row.at(2).value_or("")));
    }
  }
  for (const Row& row : answers.rows.at(1))
    reading.shards[integer(row.at(0))].names_digest = std::hash<Row::value_type>()(row.at(3));
  std::vector<std::int64_t> changed;
  for (const auto& [number, shard] : reading.shards) {
    if (!known.contains(number) || known.at(number).names_digest != shard.names_digest)
      changed.push_back(number);
  }
  if (changed.empty()) return reading;

  const Rows names = TRY(link_->transact(
      {},
      fmt::format("SELECT {0} & {1}, {2} FROM {3} WHERE ({0} & {1}) IN ({4})", link_->hash(name),
                  shard_count - 1, name, quoted_table_, fmt::join(changed, ", "))));
  for (const Row& row : names)
    reading.shards[integer(row.at(0))].names.push_back(row.at(1).value_or(""));
  return reading;
}

Result<Layout> ServerTagStore::known_layout() {
  if (survey_.copies.empty()) survey_ = table_->last_survey();
  if (survey_.copies.empty()) survey_ = TRY(table_->survey(*link_));
  return survey_.layout;
}

// This takes one round trip, unless the tables have changed since the last survey.
Result<ServerTagStore::Answers> ServerTagStore::read(
    const std::function<std::vector<std::string>(const Layout&)>& make) {
  const auto read_as_surveyed = [&]() -> Result<Answers> {
    std::vector<std::string> statements = make(survey_.layout);
    statements.push_back(link_->select_state(table_->tables()));
    std::vector<Rows> rows = TRY(link_->run_each(statements));
    TableState state = link_->to_state(rows.back());
    if (state.copies != survey_.copies)
      return Error{ErrorCode::settling, "the tables have just been created anew; retry"};
    rows.pop_back();
    state.phase = rows.front().empty() ? 0 : integer(rows.front().front().at(0));
    return Answers{std::move(rows), to_view(state)};
  };
  survey_ = {};
  // This takes the latest survey of any thread, and asks the server only if none has one.
  TRY(known_layout());
  Result<Answers> answers = read_as_surveyed();
  if (!answers.needs_operator() && !answers.failed_with(ErrorCode::settling)) return answers;
  survey_ = TRY(table_->survey(*link_));
  return read_as_surveyed();
}

Result<ServerTagStore::Answers> ServerTagStore::write(std::vector<std::string> statements) {
  TableNames tables = table_->tables();
  tables.pop_back();  // A write does not depend on leaf_tag_option.
  statements.push_back(
      link_->select_state(tables, survey_.layout.has_stamps ? stamps_.phase() : "0"));
  std::vector<Rows> rows = TRY(link_->run_each(statements));
  const StoreView view = to_view(link_->to_state(rows.back()));
  rows.pop_back();
  return Answers{std::move(rows), view};
}

StoreView ServerTagStore::to_view(const TableState& state) const {
  StoreView view{link_->answer(state, 2), survey_.layout.highest_counter, state.unix_us};
  // Without stamps, nothing depends on which copy of the tables this is.
  if (!survey_.layout.has_stamps) view.answer.is_settling = false;
  return view;
}

Status ServerTagStore::set_options(const std::string& tag, const TagOptions& options) {
  TRY(table_->survey(*link_));
  return link_->write({"DELETE FROM leaf_tag_option WHERE biz_tag = " + link_->text(tag),
                       "INSERT INTO " + options_row(link_->text(tag), options)});
}

}  // namespace leafd
