// The part of SerialCounter that turns requests into an order, and that into serials.

#include "base/text.h"
#include "schemes/serial/counter.h"
#include "schemes/serial/serial_check.h"

namespace leafd::serial {
namespace {

bool is_served(const std::optional<Result<Ids>>& outcome) {
  return outcome && *outcome;
}

Keys keys_of(std::span<const Request> requests) {
  Keys keys;
  for (const Request& request : requests) {
    if (!request.key.empty()) keys.emplace(request.series, request.key);
  }
  return keys;
}

// Gathers the requests of one commit into an order.
class OrderBuilder {
 public:
  OrderBuilder(const Format& format, std::int64_t today, const SeriesRows& known, Order& order)
      : format_(format), today_(today), known_(known), order_(order) {}

  // Returns the request's place among the numbers that the order draws. Its counter is 0 if it
  // draws none, because its key is known, or because it must wait for the next commit.
  Result<WideNumber> add(const Request& request) {
    if (known_.is_stopped(request.series, row_.lost_in))
      return stopped_series(order_.name, request.series, row_.missing);
    const SeriesKey key{request.series, request.key};
    if (known_.serials.contains(key) || order_.keys.contains(key)) {
      order_.keys.insert(key);
      return WideNumber();
    }

    const std::int64_t day = request.day.value_or(today_);
    if (request.day || format_.has_many_counters) TRY(format_.check_date(day, today_));
    const Counter counter =
        TRY(format_.has_many_counters ? counter_of(request.series, day) : only_counter());
    const std::int64_t drawn =
        order_.draws.contains(counter.id) ? order_.draws.at(counter.id).count : 0;
    const std::int64_t left = counter.left - drawn - request.count;
    if (left < 0 && drawn > 0) return WideNumber();
    if (left < 0) return used_up(order_.name, format_);
    order_.headroom = std::min(order_.headroom, left);
    order_.draws[counter.id] = {counter.floor, drawn + request.count};

    const WideNumber place{counter.id.second, drawn + 1, shows_date_ ? day : 0};
    if (format_.is_keyed) {
      order_.keys.insert(key);
      order_.new_keys.push_back({key, place});
    }
    return place;
  }

 private:
  struct Counter {
    SeriesPeriod id;
    std::int64_t floor = 0;
    std::int64_t left = 0;  // How many numbers it can still give.
  };

  Counter only_counter() const {
    const std::int64_t start =
        current_period(format_, order_.basis.unix_ms, row_.last) * format_.radix();
    const std::int64_t floor = std::max(row_.last, start);
    return {{}, floor, start + format_.per_period() - floor};
  }

  Result<Counter> counter_of(const std::string& series, std::int64_t day) const {
    const SeriesPeriod id{series, format_.period_of_day(day)};
    // The name's one counter has forgotten where its earlier periods ended.
    if (id.second < row_.carried_over / format_.radix())
      return bad_request("the period of that date had ended before the format allowed back-dating");
    const std::int64_t floor = floor_of(format_, row_, id.second);
    const std::int64_t last = known_.counters.contains(id) ? known_.counters.at(id) : floor;
    return Counter{id, floor, highest_counter - last};
  }

  const Format& format_;
  const std::int64_t today_;
  const SeriesRows& known_;
  Order& order_;
  const CounterRow row_ = order_.basis.row();
  const bool shows_date_ = format_.has_many_counters && format_.shows_date();
};

// Returns nothing if the request must be tried again.
std::optional<Result<Ids>> serials_for(const Request& request, const Result<WideNumber>& place,
                                       const Order& order, const SeriesRows& taken) {
  if (!place) return place.error();
  if (!taken.last) return std::nullopt;
  const auto serial = taken.serials.find({request.series, request.key});
  if (serial != taken.serials.end()) return Ids{{serial->second, 1}};
  const auto counter = taken.counters.find({request.series, place->period});
  if (place->counter == 0 || counter == taken.counters.end()) return std::nullopt;

  WideNumber first = *place;
  first.counter += counter->second - order.draws.at(counter->first).count;
  if (!order.has_many_counters) return Ids{{first.counter, request.count}};
  return Ids{{first.serial(), request.count, WideNumber::per_count}};
}

}  // namespace

Result<Outcomes> SerialCounter::draw(std::span<const Request> requests) {
  // The counters of series read their keys themselves.
  const bool reads_keys = format_.is_keyed && !format_.has_many_counters;
  // Only a fresh reading shows that a key is new, and so that its date matters.
  if (reads_keys &&
      std::ranges::any_of(requests, [](const Request& request) { return request.day.has_value(); }))
    recent_.reset();
  // A busy name saves the round trip of a reading. That is safe, because an order takes nothing if
  // its basis is out of date, as when one of the keys is known after all.
  constexpr Duration longest_reuse = 100ms;
  if (const Time now = context_.clock(); recent_ && now < read_at_ + longest_reuse) {
    Reading reading = *recent_;
    reading.unix_ms += (now - read_at_) / 1ms;
    Result<Outcomes> outcomes = draw_from(reading, requests);
    if (!outcomes || std::ranges::any_of(*outcomes, is_served)) return outcomes;
  }
  recent_.reset();
  const Keys keys = reads_keys ? keys_of(requests) : Keys();
  Reading reading = TRY(read_verified(keys));
  // A request that is refused for its date must leave the format open to correction.
  const auto has_good_date = [&](const Request& request) {
    return !request.day || format_.check_date(*request.day, format_.day_at(reading.unix_ms / 1000));
  };
  if (reading.is_unused && std::ranges::any_of(requests, has_good_date))
    reading = TRY(read_verified(keys, /*will_issue=*/true));
  read_at_ = context_.clock();
  const bool lacks_keys = format_.is_keyed && !format_.has_many_counters && !reads_keys;
  if (read_at_ < standing_->serials_from || lacks_keys) return Outcomes(requests.size());
  if (reading.serials.empty()) recent_ = reading;
  return draw_from(reading, requests);
}

Result<Outcomes> SerialCounter::draw_from(const Reading& reading,
                                          std::span<const Request> requests) {
  std::optional<Reading> recent = std::exchange(recent_, std::nullopt);
  const std::int64_t today = format_.day_at(reading.unix_ms / 1000);
  SeriesRows known{reading.serials};
  if (format_.has_many_counters) {
    std::set<SeriesPeriod> counters;
    for (const Request& request : requests)
      counters.emplace(request.series, format_.period_of_day(request.day.value_or(today)));
    known = TRY(context_.tables->read_series(name_, keys_of(requests), counters));
  }

  Order order{name_, reading, format_.has_many_counters};
  OrderBuilder builder(format_, today, known, order);
  const std::vector<Result<WideNumber>> places =
      mapped(requests, [&](const Request& request) { return builder.add(request); });
  SeriesRows taken;
  if (!order.draws.empty() || !order.keys.empty()) taken = TRY(context_.tables->take(order));
  TRY(keep_mark(taken.last.value_or(0), reading.stamp));

  Outcomes outcomes;
  for (std::size_t i = 0; i < requests.size(); ++i)
    outcomes.push_back(serials_for(requests[i], places[i], order, taken));
  const bool is_busy = requests.size() > 1;
  if (is_busy && recent && recent->counter && std::ranges::all_of(outcomes, is_served)) {
    recent->counter->last = std::max(reading.row().last, taken.last.value_or(0));
    recent_ = std::move(recent);
  }
  return outcomes;
}

}  // namespace leafd::serial
