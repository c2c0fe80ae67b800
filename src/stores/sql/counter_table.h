#pragma once

#include <mutex>

#include "stores/sql/primary_finder.h"
#include "stores/sql/stamp_table.h"
#include "stores/tag_store.h"

namespace leafd {

// The names of a table that holds counters: leaf_alloc, or on MySQL a stub table.
struct TableShape {
  std::string name;
  std::string tag_column = "biz_tag";
  std::string counter_column = "max_id";
  std::string setting = "segment.table";  // The setting that names the table, for error messages.
  bool is_stub = false;
  std::int64_t stub_step = 0;  // A stub table has no step column, so every tag uses this one.
};

// Which of the optional tables and columns exist and are usable by the database user.
struct Layout {
  std::string counter_type{};
  std::int64_t highest_counter = int64_max;  // The highest value that this type can hold.
  bool has_update_time = false;
  bool has_options = false;
  bool has_stamps = false;
  std::string name_collation{};  // On MySQL, that of the tags' column, if it is one of text.
  // What follows the assignment to max_id in an UPDATE, if the server does not set update_time.
  std::string touch{};
};

inline constexpr const char* no_options_advice =
    "leaf_tag_option is missing or hidden, so no tag has an id_limit or another option of its own; "
    "if one should, run `leafd init-db` and grant SELECT on it";

// A change to one tag's counter and stamp. In its SQL, {before} stands for the present max_id, and
// {clock} for the server's clock, converted as by floor_time().
struct RowChange {
  std::string tag;
  std::string counter;    // The new max_id.
  std::string condition;  // The row changes only if this is true.
  std::optional<guard::Stamp> stamp{};
  // A reservation leaves a counter alone that is below its stamp. Its stamp is written only if the
  // counter changes, and takes its value from that. Any other stamp is written as it is, provided
  // that the row could be locked.
  bool is_reservation = false;
};

// Fills the placeholders of a RowChange.
inline std::string with_values(std::string_view sql, std::string_view before,
                               std::string_view clock) {
  return fmt::format(fmt::runtime(sql), fmt::arg("before", before), fmt::arg("clock", clock));
}

// What to do about a row that another transaction has locked.
enum class OnLock { wait, pass_over };

// One table of counters on a database server. A subclass supplies all that MySQL and PostgreSQL do
// differently with it. The stores of all threads share ownership of it, and each brings a link of
// its own. Thread-safe.
class CounterTable {
 public:
  CounterTable(Primary primary, TableShape shape, const StoreOptions& options)
      : primary_(std::move(primary)),
        shape_(std::move(shape)),
        keeps_stamps_(!options.marks_only) {}
  virtual ~CounterTable() = default;

  const SqlHosts& hosts() const { return primary_->hosts(); }
  const TableShape& shape() const { return shape_; }
  const std::string& name() const { return shape_.name; }
  // A reservation reads the state of the first two, and a reading of tags that of all.
  TableNames tables() const { return {name(), "leaf_origin", "leaf_tag_option"}; }
  StampTable stamps(const SqlLink& link) const { return {link, name(), guard::Kind::tag}; }

  struct Survey {
    Layout layout;
    // See TableState. The layout holds until one of the tables() is created anew.
    std::vector<std::optional<std::int64_t>> copies;
  };
  // Reads the layout from the server, and caches it. It fails if the counter table is unusable, and
  // while the table of options that it has seen is missing, as when a dump is being loaded.
  Result<Survey> survey(SqlLink& link);
  Survey last_survey() const;

  virtual SqlLinkPointer open_link() const = 0;
  // Selects the columns of to_tag_row() for the tags whose names are in `texts`, or for all.
  virtual std::string select_tags(const Layout& layout, std::vector<std::string> texts) const = 0;

  // The next two are for leaf_alloc only. This one adds a tag unless a row matches it. A name that
  // does not fit must fail, and not be cut short.
  virtual std::string insert_tag(const TagRow& row) const = 0;
  // Returns statements that make the changes in one round trip, so that no lock is held while a
  // reply crosses the network. For each change in turn, one of them returns a row: whether the
  // tag's row could be locked, and its max_id before and after, or NULL if it has not changed.
  virtual std::vector<std::string> change_rows(const SqlLink& link,
                                               std::span<const RowChange> changes,
                                               const Layout& layout, OnLock on_lock) const = 0;

  // For `leafd doctor`: these check the table and the server, and change nothing.
  virtual Result<std::vector<Finding>> examine_table(SqlLink& link, const Layout& layout) const = 0;
  virtual Result<std::vector<Finding>> examine_server(SqlLink& link) const = 0;

 protected:
  using enum Finding::Level;

  // Returns the part of the layout that follows from the type of each column, or fails if the
  // columns are unusable.
  Result<Layout> to_layout(std::map<std::string, std::string> types) const;
  Finding judge_columns(const SqlLink& link, const Layout& layout, bool has_unique_key) const;

  const Primary primary_;
  const TableShape shape_;

 private:
  // Fills in all but `has_stamps`.
  virtual Result<Layout> read_layout(SqlLink& link) const = 0;

  const bool keeps_stamps_;
  mutable std::mutex mutex_;
  Survey survey_;
};

// Returns the highest value that a column of this MySQL or PostgreSQL type can hold, capped at
// 2^63 - 1, or nullopt if it does not hold exactly the whole numbers up to that.
std::optional<std::int64_t> highest_integer(std::string_view type);

}  // namespace leafd
