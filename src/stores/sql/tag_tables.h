#pragma once

#include "stores/sql/counter_table.h"

namespace leafd {

// The base of the stores on database servers. It reads tags with their options and stamps, and runs
// the statements that change them.
class ServerTagStore : public TagStore {
 public:
  explicit ServerTagStore(std::shared_ptr<CounterTable> table) : table_(std::move(table)) {}

  Result<TagReading> list() override;
  // Reads all tags if it is given none.
  Result<TagReading> find(std::span<const std::string> tags) override;
  Status set_options(const std::string& tag, const TagOptions& options) final;
  std::vector<Finding> examine() final;

 protected:
  // As of the last reading, or of a survey if there has been none.
  Result<Layout> known_layout();

  // Stands in for a query of a table that the layout lacks.
  static constexpr const char* select_nothing = "SELECT 1 LIMIT 0";

  struct Answers {
    std::vector<Rows> rows;
    StoreView view;
  };
  // Runs the statements that `make` returns for the tables' layout. The first reads the phase.
  Result<Answers> read(const std::function<std::vector<std::string>(const Layout&)>& make);
  // Like SqlLink::run_each(), for statements that change counters.
  Result<Answers> write(std::vector<std::string> statements);

  const std::shared_ptr<CounterTable> table_;
  const SqlLinkPointer link_ = table_->open_link();
  const std::string quoted_table_ = link_->identifier(table_->name());
  const StampTable stamps_ = table_->stamps(*link_);

 private:
  // Fails unless the layout is known and the user can reserve. It changes nothing.
  virtual Status probe() = 0;
  StoreView to_view(const TableState& state) const;

  CounterTable::Survey survey_;
};

// Returns a factory of stores that reserve ranges from Leaf's table, for so many refill threads.
TagStoreFactory leaf_alloc_stores(std::shared_ptr<CounterTable> table, std::int64_t workers);

}  // namespace leafd
