#include "schemes/serial/lister.h"

#include "schemes/serial/serial_check.h"

namespace leafd::serial {
namespace {

constexpr std::int64_t index_stride = 1000;
constexpr std::int64_t most_listings_queued = 64;
// Requests for pages wait while an index is being extended.
constexpr Duration longest_extension = 50ms;

}  // namespace

Lister::Lister(const Options& options, TablesPointer tables)
    : options_(options), tables_(std::move(tables)) {
  for (const auto& [name, format] : options.formats) {
    if (format.is_keyed) indexes_.try_emplace(name);
  }
  if (!indexes_.empty()) indexer_.run_by(Clock::now());
}

void Lister::list(const std::string& name, std::int64_t offset, std::int64_t limit,
                  const Completion<std::vector<Entry>>& done) {
  if (!worker_.try_post([=, this] { done(read_page(name, offset, limit)); }, most_listings_queued))
    done(Error{ErrorCode::overloaded, "too many lists are being read; retry"});
}

Result<std::vector<Entry>> Lister::read_page(const std::string& name, std::int64_t offset,
                                             std::int64_t limit) {
  Index& index = indexes_.at(name);
  TRY(drop_if_outdated(name, index));
  std::int64_t place = std::min(offset / index_stride, std::ssize(index.starts) - 1);
  // Rows may also have been added or deleted by hand. Whoever reads every page passes this check
  // for every thousand, and so misses no row.
  if (place > 0 && TRY(next_start(name, index.starts[place - 1])) != index.starts[place]) {
    index = {index.answer, index.settled_for};
    place = 0;
  }
  const std::int64_t rest = offset - place * index_stride;
  if (rest > index_stride && index.complete_for != index.last_serial) indexer_.run_by(Clock::now());
  return tables_->list(name, index.starts[place], rest, limit);
}

Status Lister::drop_if_outdated(const std::string& name, Index& index) {
  Reading reading = TRY(tables_->read(name, {}));
  const CounterRow counter = reading.counter.value_or(CounterRow());
  // The stored numbers would be written wrongly in another format.
  const Format& format = options_.format_of(name);
  if (counter.last > 0 && counter.format != fingerprint_of(format))
    return other_format(name, counter.format, format);

  reading.answer.connection = 0;
  if (index.answer != reading.answer || index.settled_for != reading.stamp.settled_for)
    index = {reading.answer, reading.stamp.settled_for};
  index.last_serial = counter.last;
  return {};
}

Result<std::optional<std::int64_t>> Lister::next_start(const std::string& name,
                                                       std::int64_t start) {
  const std::vector<Entry> next = TRY(tables_->list(name, start, index_stride, 1));
  return next.empty() ? std::nullopt : std::optional(next.front().serial);
}

// Returns whether the index has reached the end of the list.
Result<bool> Lister::extend(const std::string& name, Index& index) {
  TRY(drop_if_outdated(name, index));
  const Time deadline = Clock::now() + longest_extension;
  while (index.complete_for != index.last_serial && Clock::now() < deadline) {
    if (const std::optional<std::int64_t> start = TRY(next_start(name, index.starts.back()))) {
      index.starts.push_back(*start);
    } else {
      index.complete_for = index.last_serial;
    }
  }
  return index.complete_for == index.last_serial;
}

Time Lister::extend_indexes() {
  for (auto& [name, index] : indexes_) {
    const Result<bool> is_complete = extend(name, index);
    if (is_complete && !*is_complete) return Clock::now();
    if (!is_complete && is_outage(is_complete.error())) break;  // The draws report that.
  }
  return Clock::now() + options_.refresh;
}

}  // namespace leafd::serial
