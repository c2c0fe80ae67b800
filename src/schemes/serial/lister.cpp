#include "schemes/serial/lister.h"

#include "schemes/serial/serial_check.h"

namespace leafd::serial {
namespace {

constexpr std::int64_t index_stride = 1000;
constexpr std::int64_t most_listings_queued = 64;
constexpr std::size_t most_indexes = 256;
constexpr Duration index_lifetime = 1min;
// Requests for pages wait while an index is being extended.
constexpr Duration longest_extension = 50ms;

// The stored numbers of one period. Those from before the name had many counters are in the other
// form.
std::vector<Selection::Span> numbers_in(std::int64_t period, const Format& format,
                                        std::int64_t carried_over) {
  std::vector<Selection::Span> spans;
  const std::int64_t last_old_period = carried_over > 0 ? carried_over / format.radix() : -1;
  if (!format.has_many_counters || period <= last_old_period)
    spans.emplace_back(period * format.radix(), period * format.radix() + format.per_period());
  if (format.has_many_counters && period >= last_old_period)
    spans.emplace_back(WideNumber{period}.serial(), WideNumber{period + 1}.serial() - 1);
  return spans;
}

}  // namespace

Lister::Lister(const Catalog& catalog, Duration refresh, TablesPointer tables)
    : catalog_(catalog), refresh_(refresh), tables_(std::move(tables)) {
  for (const auto& [name, entry] : catalog.all()) {
    const Format& format = *entry.format;
    if (format.is_keyed && !format.has_series() && format.backdate_days == 0)
      lists_.try_emplace({name, "", {}}, List{{name, {}}});
  }
  if (!lists_.empty()) indexer_.run_by(Clock::now());
}

void Lister::list(const PageQuery& query, const FormatPointer& format,
                  const Completion<Receipt>& done) {
  if (!worker_.try_post([=, this] { done(read_page(query, *format)); }, most_listings_queued))
    done(Error{ErrorCode::overloaded, "too many lists are being read; retry"});
}

Result<Receipt> Lister::read_page(const PageQuery& query, const Format& format) {
  Index none;
  List* const list = list_for(query, format);
  Index& index = list != nullptr ? list->index : none;
  const Selection selection = TRY(select(query, format, index));
  std::int64_t place = std::min(query.offset / index_stride, std::ssize(index.starts) - 1);
  // Rows may also have been added or deleted by hand. Whoever reads every page passes this check
  // for every thousand, and so misses no row.
  if (place > 0 && TRY(next_start(selection, index.starts[place - 1])) != index.starts[place]) {
    index = {index.basis};
    place = 0;
  }
  const std::int64_t rest = query.offset - place * index_stride;
  if (list != nullptr && rest >= index_stride && index.complete_for != index.last_serial)
    indexer_.run_by(Clock::now());
  return write_list(query, format,
                    TRY(tables_->list(selection, index.starts[place], rest, query.limit)));
}

// Returns null if the page needs no index, or there is no room for one.
Lister::List* Lister::list_for(const PageQuery& query, const Format& format) {
  if (query.offset < index_stride || !query.filter.key.empty()) return nullptr;
  const std::optional<std::int64_t> day = query.filter.day;
  const ListId id{query.name, query.filter.series,
                  day ? std::optional(format.period_of_day(*day)) : std::nullopt};
  if (!lists_.contains(id) && lists_.size() >= most_indexes) return nullptr;
  List& list = lists_.try_emplace(id, List{query, long_ago}).first->second;
  list.expires = std::max(list.expires, Clock::now() + index_lifetime);
  return &list;
}

// It also empties the index if that is out of date.
Result<Selection> Lister::select(const PageQuery& query, const Format& own, Index& index) {
  Reading reading = TRY(tables_->read(query.name, {}));
  const CounterRow counter = reading.row();
  const Format format = as_stored(own, counter.format);
  // The stored numbers would be written wrongly in another format.
  if (counter.last > 0 && counter.format != fingerprint_of(format))
    return other_format(query.name, counter.format, format);

  const Request& filter = query.filter;
  Selection selection{query.name, filter.series, filter.key};
  if (filter.series.empty() && format.has_series()) selection.series.reset();
  if (filter.day && filter.key.empty()) {
    if (format.period == Period::second)
      return bad_request("date needs a period of a day or longer");
    selection.numbers = numbers_in(format.period_of_day(*filter.day), format, counter.carried_over);
  }

  const bool only_grows_at_end = selection.series && (filter.day || format.backdate_days == 0);
  reading.answer.connection = 0;
  const std::tuple basis(reading.answer, reading.stamp.settled_for,
                         only_grows_at_end ? 0 : counter.last);
  if (index.basis != basis) index = {basis};
  index.last_serial = counter.last;
  return selection;
}

Result<std::optional<ListPosition>> Lister::next_start(const Selection& selection,
                                                       const ListPosition& start) {
  const std::vector<Entry> next = TRY(tables_->list(selection, start, index_stride, 1));
  return next.empty() ? std::nullopt : std::optional(next.front().position);
}

// Returns whether there is nothing more to do for now.
Result<bool> Lister::extend(List& list) {
  Index& index = list.index;
  const bool had_begun = index.starts.size() > 1;
  const Selection selection = TRY(select(list.query, *catalog_.format_of(list.query.name), index));
  // A list that keeps changing in the middle would be indexed again and again.
  if (had_begun && index.starts.size() == 1 && list.expires != never) {
    list.expires = long_ago;
    return true;
  }
  const Time deadline = Clock::now() + longest_extension;
  while (index.complete_for != index.last_serial && Clock::now() < deadline) {
    if (const std::optional<ListPosition> start = TRY(next_start(selection, index.starts.back()))) {
      index.starts.push_back(*start);
    } else {
      index.complete_for = index.last_serial;
    }
  }
  return index.complete_for == index.last_serial;
}

Time Lister::extend_indexes() {
  std::erase_if(lists_, [](const auto& entry) { return entry.second.expires < Clock::now(); });
  for (auto& [id, list] : lists_) {
    const Result<bool> is_done = extend(list);
    if (is_done && !*is_done) return Clock::now();
    if (!is_done && is_outage(is_done.error())) break;  // The draws report that.
  }
  return lists_.empty() ? never : Clock::now() + refresh_;
}

}  // namespace leafd::serial
