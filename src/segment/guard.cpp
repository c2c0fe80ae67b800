#include "segment/guard.h"

#include <spdlog/spdlog.h>

#include "base/text.h"

namespace leafd {
namespace {

// So that a restored table of many tags does not hold up a listing. The rest come at the next one,
// or when they are used.
constexpr int most_checks_per_listing = 100;

std::int64_t saturating_sum(std::int64_t a, std::int64_t b) {
  return std::min(a, int64_max - b) + b;
}

// Each mark is read before the store is asked. One read afterwards might have been raised by
// another thread meanwhile, and give a false alarm.
class Guard final : public RangeSource {
 public:
  Guard(std::shared_ptr<RangeStore> store, std::shared_ptr<Marks> marks, std::int64_t safety_gap,
        GuardEvents& events)
      : store_(std::move(store)),
        marks_(std::move(marks)),
        safety_gap_(safety_gap),
        events_(events) {}

  Status ping() override { return store_->ping(); }

  Status create(const std::string& tag, std::int64_t step) override {
    return store_->create(tag, step);
  }

  // Lifts idle tags too, which protects the nodes and programs that have no mark.
  Result<std::vector<TagRow>> list() override {
    Result<std::vector<TagRow>> rows = store_->list();
    if (!rows) return rows;
    std::vector<std::string> suspects;
    for (const TagRow& row : *rows) {
      if (row.max_id < 0 || marks_->observe(row.name, row.max_id, store_->origin())) continue;
      if (!marks_->get(row.name).value_or(Mark()).is_foreign) suspects.push_back(row.name);
    }
    suspects.resize(std::min<std::size_t>(suspects.size(), most_checks_per_listing));
    for (const std::string& tag : suspects) {
      if (const auto row = find(tag); !row && is_outage(row.error())) break;
    }
    marks_->save();
    return rows;
  }

  Result<std::optional<TagRow>> find(const std::string& tag) override {
    const std::optional<Mark> mark = marks_->get(tag);
    Result<std::optional<TagRow>> found = store_->find(tag);
    if (!found || !*found || (*found)->name != tag || (*found)->max_id < 0) return found;

    TagRow& row = **found;
    const Origin origin = store_->origin();
    if (mark && (row.max_id < mark->max_id || origin != mark->origin)) {
      if (Status lifted = lift(row, *mark); !lifted) return lifted.error();
    }
    marks_->vouch(tag, row.max_id, origin);
    return found;
  }

  // Returns nothing where find() would act, so that the caller's next attempt does.
  Result<std::optional<Range>> reserve(const std::string& tag, std::int64_t count) override {
    const std::optional<Mark> mark = marks_->get(tag);
    // The store checks the mark too: to advance a counter that has gone back could hide that from
    // a node whose mark is lower.
    Result<std::optional<Range>> range = store_->reserve_from(tag, count, mark ? mark->max_id : 0);
    if (!range || !*range) return range;
    if (mark && ((*range)->first < mark->max_id || store_->origin() != mark->origin)) {
      return std::optional<Range>();
    }
    marks_->vouch(tag, saturating_sum((*range)->last(), 1), store_->origin());
    marks_->save();
    return range;
  }

 private:
  Status lift(TagRow& row, const Mark& mark) {
    const bool is_behind = row.max_id < mark.max_id;
    const std::int64_t safe = saturating_sum(std::max(row.max_id, mark.max_id), safety_gap_);
    if (is_behind && mark.is_foreign) {
      ++events_.refusals;
      return Error{ErrorCode::store_behind,
                   fmt::format("tag {} stands at {}, but this node saw it at {} on other hosts. If "
                               "this is the same system, raise its max_id to {}; if it is another, "
                               "stop this node and run `leafd tag reset` for the tag",
                               in_quotes(row.name), row.max_id, mark.max_id, safe)};
    }
    if (Status lifted = store_->lift(row.name, safe, safety_gap_); !lifted) return lifted;

    ++(is_behind ? events_.rewinds : events_.failovers);
    if (is_behind) {
      spdlog::error(
          "tag {} went back from {} to {}, so it was lifted to at least {}. Other nodes may have "
          "repeated IDs. To start a tag over on purpose, use `leafd tag reset`",
          in_quotes(row.name), mark.max_id, row.max_id, safe);
    } else {
      spdlog::warn(
          "tag {} is on a new primary that may have missed commits, so it was lifted to at least "
          "{}",
          in_quotes(row.name), safe);
    }
    row.max_id = safe;
    return {};
  }

  const std::shared_ptr<RangeStore> store_;
  const std::shared_ptr<Marks> marks_;
  const std::int64_t safety_gap_;
  GuardEvents& events_;
};

}  // namespace

RangeSourceFactory with_guard(RangeStoreFactory open_store, std::shared_ptr<Marks> marks,
                              std::int64_t safety_gap, GuardEvents& events) {
  return [open_store = std::move(open_store), marks = std::move(marks), safety_gap, &events] {
    return std::make_shared<Guard>(open_store(), marks, safety_gap, events);
  };
}

}  // namespace leafd
