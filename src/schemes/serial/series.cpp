#include "schemes/serial/series.h"

#include "base/text.h"
#include "schemes/serial/serial_check.h"

namespace leafd::serial {
namespace {

// Gathers the requests of one commit into an order.
class OrderBuilder {
 public:
  OrderBuilder(const SeriesName& counters, std::int64_t today, SeriesRows known, SeriesOrder& order)
      : counters_(counters), today_(today), known_(std::move(known)), order_(order) {}

  // Returns the request's place among the numbers that the order draws, unless its key is known.
  Result<WideNumber> add(const Request& request) {
    const Format& format = counters_.format;
    if (counters_.is_stopped(request.series, known_))
      return stopped_series(counters_.name, request.series, counters_.row().missing);
    const SeriesKey key{request.series, request.key};
    if (format.is_keyed && (known_.serials.contains(key) || order_.keys.contains(key))) {
      order_.keys.insert(key);
      return WideNumber();
    }

    const std::int64_t day = request.day.value_or(today_);
    TRY(format.check_date(day, today_));
    const SeriesPeriod counter{request.series, format.period_of_day(day)};
    // The name's one counter has forgotten where its earlier periods ended.
    if (counter.second < counters_.row().carried_over / format.radix())
      return bad_request("the period of that date had ended before the format allowed back-dating");

    const std::int64_t floor = counters_.floor_of(counter.second);
    const std::int64_t last =
        known_.counters.contains(counter) ? known_.counters.at(counter) : floor;
    const std::int64_t drawn = order_.draws.contains(counter) ? order_.draws.at(counter).count : 0;
    const std::int64_t left = highest_counter - last - drawn - request.count;
    if (left < 0) return used_up(counters_.name, format);
    order_.headroom = std::min(order_.headroom, left);
    order_.draws[counter] = {floor, drawn + request.count};

    const WideNumber place{counter.second, drawn + 1, shows_date_ ? day : 0};
    if (format.is_keyed) {
      order_.keys.insert(key);
      order_.new_keys.push_back({key, place});
    }
    return place;
  }

 private:
  const SeriesName& counters_;
  const std::int64_t today_;
  const bool shows_date_ = counters_.format.shows_date();
  const SeriesRows known_;
  SeriesOrder& order_;
};

}  // namespace

std::int64_t SeriesName::floor_of(std::int64_t period) const {
  const std::int64_t carried_over = row().carried_over;
  const bool goes_on = carried_over % format.radix() > 0 && carried_over / format.radix() == period;
  return goes_on ? carried_over % format.radix() : format.start - 1;
}

bool SeriesName::is_stopped(const std::string& series, const SeriesRows& rows) const {
  const std::int64_t loss = row().lost_in;
  const auto resumed = rows.resumed_after.find(series);
  return loss != no_loss && (resumed == rows.resumed_after.end() || resumed->second != loss);
}

Result<Drawn> draw_series(const SeriesName& counters, std::span<const Request> requests) {
  const Format& format = counters.format;
  const std::int64_t today = format.day_at(counters.reading.unix_ms / 1000);
  std::set<SeriesKey> keys;
  std::set<SeriesPeriod> periods;
  for (const Request& request : requests) {
    if (format.is_keyed) keys.emplace(request.series, request.key);
    periods.emplace(request.series, format.period_of_day(request.day.value_or(today)));
  }

  SeriesOrder order{counters.name, counters.reading};
  SeriesRows known = TRY(counters.tables.read(counters.name, keys, periods));
  OrderBuilder builder(counters, today, std::move(known), order);
  const std::vector<Result<WideNumber>> places =
      mapped(requests, [&](const Request& request) { return builder.add(request); });
  SeriesTables::Taken taken;
  if (!order.draws.empty() || !order.keys.empty()) taken = TRY(counters.tables.take(order));

  Drawn result{Outcomes(requests.size()), taken.total.value_or(0)};
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const Request& request = requests[i];
    if (!places[i]) result.outcomes[i] = places[i].error();
    if (!places[i] || !taken.total) continue;
    WideNumber first = *places[i];
    const auto serial = taken.serials.find({request.series, request.key});
    const auto counter = taken.counters.find({request.series, first.period});
    if (serial != taken.serials.end()) {
      result.outcomes[i] = Ids{{serial->second, 1}};
    } else if (counter != taken.counters.end()) {
      first.counter += counter->second - order.draws.at(counter->first).count;
      result.outcomes[i] = Ids{{first.serial(), request.count, WideNumber::per_count}};
    }
  }
  return result;
}

Result<std::vector<SeriesLine>> describe_series(const SeriesName& counters) {
  const Format& format = counters.format;
  const SeriesRows rows = TRY(counters.tables.read_all(counters.name));
  const std::int64_t first_open =
      format.period_of_day(format.day_at(counters.reading.unix_ms / 1000) - format.backdate_days);
  std::vector<SeriesLine> lines;
  for (auto counter = rows.counters.begin(); counter != rows.counters.end(); ++counter) {
    const auto& [series, period] = counter->first;
    const auto next = std::next(counter);
    if (period < first_open && next != rows.counters.end() && next->first.first == series) continue;
    // A counter does not know the date of its last serial.
    lines.push_back({series,
                     format.shows_date()
                         ? fmt::format("number {}", counter->second)
                         : format.to_text(WideNumber{period, counter->second}.serial(), series),
                     counters.is_stopped(series, rows)});
  }
  return lines;
}

Result<std::int64_t> raise_series(const SeriesName& counters, const std::string& series,
                                  std::span<const std::int64_t> serials) {
  std::set<SeriesPeriod> periods;
  for (const std::int64_t serial : serials) periods.emplace(series, WideNumber::of(serial).period);
  if (periods.empty()) return 0;
  SeriesRows rows = TRY(counters.tables.read(counters.name, {}, periods));
  std::int64_t gain = 0;
  for (const std::int64_t serial : serials) {
    const WideNumber number = WideNumber::of(serial);
    const auto [counter, is_new] =
        rows.counters.try_emplace({series, number.period}, counters.floor_of(number.period));
    std::int64_t& last = counter->second;
    // The counter would skip to `start`. Going on below it could repeat an earlier system's texts.
    if (is_new && last == counters.format.start - 1 && number.counter > 0 &&
        number.counter < last) {
      return bad_setting(
          "the last serial has the number {}, but the format starts at {}; if its start has been "
          "raised since that serial, run this command with the former one",
          number.counter, counters.format.start);
    }
    gain += std::max<std::int64_t>(number.counter - last, 0);
    last = std::max(last, number.counter);
  }
  TRY(counters.tables.raise(counters.name, rows));
  return gain;
}

}  // namespace leafd::serial
