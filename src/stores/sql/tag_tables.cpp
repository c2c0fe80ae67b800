#include "stores/sql/tag_tables.h"

#include <unordered_map>

#include "stores/sql/session.h"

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

}  // namespace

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
  // A stub table cannot have a clock floor.
  if (table_->shape().is_stub) view.unix_us.reset();
  return view;
}

Status ServerTagStore::set_options(const std::string& tag, const TagOptions& options) {
  TRY(table_->survey(*link_));
  return link_->write({"DELETE FROM leaf_tag_option WHERE biz_tag = " + link_->text(tag),
                       "INSERT INTO " + options_row(link_->text(tag), options)});
}

std::vector<Finding> ServerTagStore::examine() {
  using enum Finding::Level;
  if (const Status reached = link_->execute("SELECT 1"); !reached)
    return {{failure, "connection", reached.error().detail}};
  const SqlHosts& hosts = table_->hosts();
  std::vector<Finding> findings{{ok, "connection", describe(hosts.url) + " is a writable primary"}};
  for (const HostPort& host : hosts.url.hosts) {
    const Status reached = SqlSession(hosts.only(host)).execute("SELECT 1");
    if (!reached && !reached.failed_with(ErrorCode::not_primary))
      findings.push_back({warning, "connection", reached.error().detail});
  }

  const auto add = [&](const Result<std::vector<Finding>>& more, const char* topic) {
    if (!more) return findings.push_back({failure, topic, more.error().detail});
    findings.insert(findings.end(), more->begin(), more->end());
  };
  const Status probed = probe();
  if (probed)
    findings.push_back(
        {ok, "privileges", "the user can reserve from " + in_quotes(table_->name())});
  const auto of_table = probed ? table_->examine_table(*link_, survey_.layout) : probed.error();
  add(of_table, of_table.failed_with(ErrorCode::access_denied) ? "privileges" : "schema");
  if (probed && !survey_.layout.has_options)
    findings.push_back({warning, "schema", no_options_advice});
  add(table_->examine_server(*link_), "durability");
  return findings;
}

}  // namespace leafd
