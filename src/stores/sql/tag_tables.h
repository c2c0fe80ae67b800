#pragma once

#include <mutex>

#include "stores/sql/primary_finder.h"
#include "stores/sql/stamp_table.h"
#include "stores/tag_store.h"

namespace leafd {

// Which of the optional tables and columns exist and are usable by the database user.
struct Layout {
  std::int64_t highest_counter = int64_max;  // The highest value that the counter column can hold.
  bool has_update_time = false;
  bool has_options = false;
  bool has_stamps = false;
  std::string name_collation{};  // On MySQL, that of the tags' column, if it is one of text.
};

inline constexpr const char* no_options_advice =
    "leaf_tag_option is missing or hidden, so no tag has an id_limit or another option of its own; "
    "if one should, run `leafd init-db` and grant SELECT on it";

// One table of counters in one database, and how that database's dialect reads it. The stores of
// all threads share ownership of it. Thread-safe.
class CounterTable {
 public:
  CounterTable(SqlUrl url, std::string name, bool keeps_stamps)
      : url_(std::move(url)), name_(std::move(name)), keeps_stamps_(keeps_stamps) {}
  virtual ~CounterTable() = default;

  const std::string& name() const { return name_; }
  // A reservation reads the state of the first two, and a reading of tags that of all.
  TableNames tables() const { return {name_, "leaf_origin", "leaf_tag_option"}; }

  struct Survey {
    Layout layout;
    // See TableState. The layout holds until one of the tables() is created anew.
    std::vector<std::optional<std::int64_t>> copies;
  };
  // Reads the layout from the server, and caches it. It fails if the counter table is unusable, and
  // while the table of options that it has seen is missing, as when a dump is being loaded.
  Result<Survey> survey(SqlLink& link);
  Survey last_survey() const;

  // Selects the columns of to_tag_row() for the tags whose names are in `texts`, or for all.
  virtual std::string select_tags(const Layout& layout, std::vector<std::string> texts) const = 0;

 protected:
  const SqlUrl url_;

 private:
  // Fills in all but `has_stamps`.
  virtual Result<Layout> read_layout(SqlLink& link) const = 0;

  const std::string name_;
  const bool keeps_stamps_;
  mutable std::mutex mutex_;
  Survey survey_;
};

// The base of the stores on database servers. It reads tags with their options and stamps, and runs
// the statements that change them.
class ServerTagStore : public TagStore {
 public:
  ServerTagStore(Primary primary, SqlLinkPointer link, std::shared_ptr<CounterTable> table)
      : primary_(std::move(primary)), link_(std::move(link)), table_(std::move(table)) {}

  Result<TagReading> list() override;
  // Reads all tags if it is given none.
  Result<TagReading> find(std::span<const std::string> tags) override;
  Status set_options(const std::string& tag, const TagOptions& options) final;

 protected:
  // read_shards() for leaf_alloc, whose digests the server computes.
  Result<ShardReading> read_digests(const Shards& known);
  // As of the last reading, or of a survey if there has been none.
  Result<Layout> known_layout();

  struct Answers {
    std::vector<Rows> rows;
    StoreView view;
  };
  // Like SqlLink::run_each(), for statements that change counters.
  Result<Answers> write(std::vector<std::string> statements);

  const Primary primary_;
  const SqlLinkPointer link_;
  const std::shared_ptr<CounterTable> table_;
  const std::string quoted_table_ = link_->identifier(table_->name());
  const StampTable stamps_{*link_, table_->name(), guard::Kind::tag};

 private:
  // Runs the statements that `make` returns for the tables' layout. The first reads the phase.
  Result<Answers> read(const std::function<std::vector<std::string>(const Layout&)>& make);
  StoreView to_view(const TableState& state) const;

  CounterTable::Survey survey_;
};

}  // namespace leafd
