#include "stores/postgresql/parts.h"

#include "sources/clock_floor.h"
#include "stores/sql/leaf_alloc_store.h"

namespace leafd::postgresql {
namespace {

class PostgresqlLeafAlloc final : public LeafAllocStore {
 public:
  using LeafAllocStore::LeafAllocStore;

  std::vector<Finding> examine() override {
    return postgresql::examine(primary_, table_->name(), [this] { return probe(); });
  }

 private:
  std::string insert_tag(const TagRow& row) const override {
    return fmt::format(
        "INSERT INTO {0} (biz_tag, max_id, step) SELECT {1}, {2}, {3} WHERE NOT EXISTS (SELECT "
        "FROM {0} WHERE biz_tag = {1}) ON CONFLICT DO NOTHING",
        quoted_table_, literal(row.name), row.max_id, row.step);
  }

  std::string touch(const Layout& layout) const override {
    return layout.has_update_time ? ", update_time = now()" : "";
  }

  std::vector<std::string> change_rows(std::span<const RowChange> changes, const Layout& layout,
                                       OnLock on_lock) const override {
    return mapped(changes, [&](const RowChange& row) { return change_row(row, layout, on_lock); });
  }

  // `held` locks the row and reads its latest version, which a plain read would not. It is empty
  // unless the tag has exactly one row.
  std::string change_row(const RowChange& change, const Layout& layout, OnLock on_lock) const {
    constexpr std::string_view text = R"(WITH held AS (
        SELECT min(max_id)::numeric AS before
        FROM (SELECT max_id FROM {table} WHERE biz_tag = {tag} FOR NO KEY UPDATE{skip}) AS locked
        HAVING count(*) = 1
      ), changed AS (
        UPDATE {table} SET max_id = {counter}{touch} FROM held
        WHERE biz_tag = {tag} AND {condition} RETURNING max_id
      ){stamp}
      SELECT EXISTS (TABLE held) OR NOT EXISTS (SELECT FROM {table} WHERE biz_tag = {tag}),
        (TABLE held), (TABLE changed))";
    const std::string clock =
        fmt::format("{} - {}", unix_us_of("statement_timestamp()"), floor_epoch_us);
    std::string condition = with_values(change.condition, "held.before", clock);
    if (std::vector<std::string> none; change.is_reservation && change.stamp)
      condition += " AND held.before >= " + stamps_.highest(change.tag, none);
    std::string stamp;
    if (change.stamp) {
      const std::string source = fmt::format(
          "SELECT {} FROM {}",
          stamps_.values(change.tag, *change.stamp, change.is_reservation ? "max_id" : ""),
          change.is_reservation ? "changed" : "held");
      stamp = fmt::format(", stamped AS ({})", stamps_.merge(source));
    }
    return fmt::format(fmt::runtime(text), fmt::arg("table", quoted_table_),
                       fmt::arg("tag", literal(change.tag)),
                       fmt::arg("skip", on_lock == OnLock::pass_over ? " SKIP LOCKED" : ""),
                       fmt::arg("counter", with_values(change.counter, "held.before", clock)),
                       fmt::arg("condition", condition), fmt::arg("touch", touch(layout)),
                       fmt::arg("stamp", stamp));
  }
};

}  // namespace

TagStoreFactory leaf_alloc_stores(const Primary& primary, const StoreOptions& options) {
  const auto table = counter_table(primary->url(), options.table, !options.marks_only);
  const LockWaits lock_waits(options.workers / 2);
  return [=] {
    return std::make_shared<PostgresqlLeafAlloc>(primary, open_link(primary, table->name()), table,
                                                 lock_waits);
  };
}

}  // namespace leafd::postgresql
