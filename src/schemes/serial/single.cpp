#include "schemes/serial/single.h"

#include "schemes/serial/serial_check.h"

namespace leafd::serial {
namespace {

// These two fill in the outcomes of the requests that have none yet.

Status draw_keyed(const Format& format, Tables& tables, std::span<const Request> requests,
                  Order order, Outcomes& outcomes) {
  std::vector<std::string> served;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const std::string& key = requests[i].key;
    const bool is_new = !order.basis.serials.contains(key);
    if (outcomes[i] || std::ranges::count(served, key) > 0) continue;
    if (is_new && order.floor + order.count >= order.ceiling) continue;
    order.count += is_new ? 1 : 0;
    served.push_back(key);
  }
  const SerialsByKey serials =
      TRY(served.empty() ? Result<SerialsByKey>() : tables.enter(order, served));

  for (std::size_t i = 0; i < requests.size(); ++i) {
    if (const auto found = serials.find(requests[i].key); found != serials.end()) {
      outcomes[i] = Ids{{found->second, 1}};
    } else if (!outcomes[i] && order.count == 0 &&
               std::ranges::count(served, requests[i].key) == 0) {
      outcomes[i] = used_up(order.name, format);
    }
  }
  return {};
}

Status draw_counted(const Format& format, Tables& tables, std::span<const Request> requests,
                    Order order, Outcomes& outcomes) {
  std::vector<std::size_t> served;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    if (outcomes[i]) continue;
    if (order.floor + requests[i].count > order.ceiling) {
      outcomes[i] = used_up(order.name, format);
    } else if (order.floor + order.count + requests[i].count <= order.ceiling) {
      order.count += requests[i].count;
      served.push_back(i);
    }
  }
  if (served.empty()) return {};
  const std::optional<std::int64_t> last = TRY(tables.advance(order));
  if (!last) return {};

  std::int64_t next = *last - order.count + 1;
  for (const std::size_t i : served) {
    outcomes[i] = Ids{{next, requests[i].count}};
    next += requests[i].count;
  }
  return {};
}

}  // namespace

Result<Drawn> draw_single(const std::string& name, const Format& format, const Reading& reading,
                          Tables& tables, std::span<const Request> requests) {
  Drawn drawn{Outcomes(requests.size())};
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const std::optional<std::int64_t>& day = requests[i].day;
    if (!day || reading.serials.contains(requests[i].key)) continue;
    if (const Status dated = format.check_date(*day, format.day_at(reading.unix_ms / 1000)); !dated)
      drawn.outcomes[i] = dated.error();
  }

  const std::int64_t last = reading.counter.value_or(CounterRow()).last;
  const std::int64_t start = current_period(format, reading.unix_ms, last) * format.radix();
  const Order order{name, reading, std::max(last, start), start + format.per_period()};
  TRY((format.is_keyed ? draw_keyed : draw_counted)(format, tables, requests, order,
                                                    drawn.outcomes));
  for (const std::optional<Result<Ids>>& outcome : drawn.outcomes) {
    if (outcome && *outcome) drawn.highest = std::max(drawn.highest, (*outcome)->back().last());
  }
  return drawn;
}

}  // namespace leafd::serial
