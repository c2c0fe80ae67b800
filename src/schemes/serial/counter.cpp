#include "schemes/serial/counter.h"

#include <thread>

#include "base/backoff.h"
#include "base/text.h"
#include "schemes/serial/serial_check.h"

namespace leafd::serial {
namespace {

Error keeps_changing() {
  return {ErrorCode::store_unavailable, "the serial's row in leaf_serial keeps changing; retry"};
}

bool is_served(const std::optional<Result<Ids>>& outcome) {
  return outcome && *outcome;
}

}  // namespace

SerialCounter::SerialCounter(std::string name, const Format& format, CounterContext& context)
    : name_(std::move(name)),
      format_(format),
      fingerprint_(fingerprint_of(format)),
      context_(context) {}

void SerialCounter::remember_format(const std::string& fingerprint) {
  const std::string entry = to_hex_checksum(context_.database) + ' ' + fingerprint;
  if (context_.state->get("serials", name_) == entry) return;
  context_.state->set("serials", name_, entry);
  std::ignore = context_.state->save();
}

// Nothing that is written may rest on a wrong date, and so no reading that has one is passed on.
Result<Reading> SerialCounter::read(std::span<const std::string> keys) {
  Reading reading = TRY(context_.tables->read(name_, keys));
  const std::int64_t lead_ms = reading.unix_ms - context_.unix_ms();
  if (format_.is_in_db && std::abs(lead_ms) * 1ms > largest_clock_difference)
    return clocks_differ(lead_ms);
  return reading;
}

// Returns the row as it should be stored, which is usually as it is.
Result<CounterRow> SerialCounter::row_to_store(const Reading& reading) {
  if (reading.answer.is_settling) return guard::still_settling();
  CounterRow counter = reading.counter.value_or(CounterRow{fingerprint_});
  // A format binds from its first serial, so that a mistake can be corrected until then. After a
  // loss, only the operator knows whether there was one.
  const bool shows_loss =
      counter.lost_in != no_loss || reading.stamp.highest > 0 || reading.stamp.is_stopped();
  if (reading.is_unused && !shows_loss && format_.is_in_db && counter.format != redis_fingerprint)
    counter.format = fingerprint_;
  if (reading.counter || !format_.is_in_db) return counter;
  const std::string known = context_.state->get("serials", name_);
  if (known.empty() ? context_.is_on_redis && TRY(context_.is_on_redis(name_))
                    : known.ends_with(redis_fingerprint)) {
    counter.format = redis_fingerprint;
  } else if (!known.empty() && !known.starts_with(to_hex_checksum(context_.database))) {
    // The node has served the name from another database, whose guard cannot speak here.
    counter.lost_in = current_period(format_, reading.unix_ms, 0);
  }
  return counter;
}

// Fails if the serial has issued nothing yet, and its first ones could look like those of a name
// that has. The settings cannot tell that of a name which is no longer in them.
Status SerialCounter::check_overlap(const CounterRow& due) {
  if (due.last > 0 || format_.allows_overlap) return {};
  const FormatsByName used = TRY(context_.tables->read_used_formats());
  for (const auto& [name, fingerprint] : used) {
    const std::optional<Format> other = parse_fingerprint(fingerprint);
    if (name == name_ || !other || !may_overlap(format_, *other)) continue;
    return Error{ErrorCode::layout_mismatch,
                 "serial {} could repeat the texts that serial {} has issued; {}", in_quotes(name_),
                 in_quotes(name), overlap_remedy};
  }
  return {};
}

Result<Reading> SerialCounter::read_verified(std::span<const std::string> keys) {
  for (int attempts = 0; attempts < 4; ++attempts) {
    const guard::Mark mark =
        format_.is_in_db ? context_.guard->marks().get(guard::Kind::serial, name_) : guard::Mark();
    Reading reading = TRY(read(keys));
    const CounterRow due = TRY(row_to_store(reading));
    const bool has_due_format = reading.counter.value_or(due).format == due.format;
    if (format_.is_in_db && due.format == fingerprint_ && has_due_format) {
      if (!TRY(check_for_loss(reading, due, mark))) continue;
      TRY(check_overlap(due));
    } else if (!reading.counter || !has_due_format) {
      TRY(context_.tables->amend(name_, reading, due, std::nullopt));
      continue;
    }
    // Even a node that is refused remembers that the name is in the database.
    if (due.format == fingerprint_ || (!format_.is_in_db && due.format != redis_fingerprint))
      remember_format(due.format);
    if (due.format != fingerprint_) return other_format(name_, due.format, format_);
    if (format_.is_in_db) last_read_ = due.last;
    return reading;
  }
  return keeps_changing();
}

// Fails if the serial is stopped. Returns false if something was written, and must be read again.
Result<bool> SerialCounter::check_for_loss(const Reading& reading, CounterRow due,
                                           const guard::Mark& mark) {
  if (!context_.gate) context_.gate.emplace(*context_.guard);
  standing_ = TRY(context_.gate->pass(reading.answer));
  // A name that the store has lost whole, and that nobody has reported, looks like a new one.
  const std::int64_t lost_ms = standing_->origin.serials_lost_ms;
  if (!reading.counter && reading.stamp == guard::Stamp() && reading.unix_ms - lost_ms < 24h / 1ms)
    due.lost_in = std::max(due.lost_in, current_period(format_, lost_ms, 0));
  const SerialCheck check = check_serial(name_, format_, due, reading, mark, *standing_);
  if (check.is_behind) {
    TRY(context_.guard->check_marks());
    return false;
  }
  const guard::Stamp& stamp = reading.stamp;
  if (check.has_outlasted_loss) {
    const std::int64_t last = std::max(due.last, stamp.highest);
    TRY(context_.tables->amend(name_, reading, {fingerprint_, last},
                               guard::stamp_for_resuming(stamp, last, standing_->origin)));
    return false;
  }
  const bool lacks_record = !reading.counter || (stamp.highest == 0 && due.last > 0);
  if (lacks_record && standing_->access) {
    TRY(context_.tables->amend(name_, reading, due,
                               guard::Stamp{.highest = due.last, .generation = stamp.generation}));
    return false;
  }
  TRY(check.access);
  if (mark.is_foreign || mark.stopped_for != 0) TRY(keep_mark(due.last, stamp));
  return true;
}

// Returns once the mark is on disk.
Status SerialCounter::keep_mark(std::int64_t serial, const guard::Stamp& stamp) {
  guard::Marks& marks = context_.guard->marks();
  const bool is_kept = context_.guard->run_unless_break(*standing_, [&] {
    marks.change(guard::Kind::serial, name_,
                 [&](guard::Mark& mark) { guard::note_in_mark(mark, serial, stamp); });
  });
  marks.save();
  return is_kept ? Status() : guard::store_has_changed();
}

Status SerialCounter::check_store() const {
  const std::string entry = context_.state->get("serials", name_);  // Empty for a new name.
  const std::string_view known = cut(entry, ' ').second;
  if (format_.is_in_db || known.empty() || known == fingerprint_) return {};
  return other_format(name_, known, format_);
}

// Serials on Redis do not depend on the database, which may be down or lack the tables.
Status SerialCounter::verify() {
  recent_.reset();
  if (format_.is_in_db) return read_verified({}).status();
  TRY(check_store());
  // A node without Redis issues none of them, and the format may merely lack its `store`.
  if (!context_.is_on_redis) return {};
  remember_format(fingerprint_);
  if (read_verified({})) {
    const Status checked = check_overlap(CounterRow());
    if (checked || !is_outage(checked.error())) overlap_ = checked;
  }
  TRY(overlap_);
  return check_store();
}

Status SerialCounter::inspect(const guard::Standing& standing, const guard::Mark& mark) {
  TRY(check_store());
  const Result<Reading> reading = read({});
  if (!format_.is_in_db && (!reading || reading->answer.is_settling)) return {};
  TRY(reading.status());
  const CounterRow due = TRY(row_to_store(*reading));
  if (due.format != fingerprint_) return other_format(name_, due.format, format_);
  TRY(check_overlap(due));
  if (!format_.is_in_db) return {};
  return check_serial(name_, format_, due, *reading, mark, standing).access;
}

Result<Outcomes> SerialCounter::draw(std::span<const Request> requests) {
  std::vector<std::string> keys;
  for (const Request& request : requests) {
    if (format_.is_keyed && std::ranges::count(keys, request.key) == 0) keys.push_back(request.key);
  }
  // A busy name saves the round trip of a reading. That is safe, because an order takes nothing if
  // its basis is out of date, as when one of the keys is known after all.
  constexpr Duration longest_reuse = 100ms;
  if (const Time now = context_.clock(); recent_ && now < read_at_ + longest_reuse) {
    Reading reading = *recent_;
    reading.unix_ms += (now - read_at_) / 1ms;
    Result<Outcomes> outcomes = draw_from(reading, requests, keys);
    if (!outcomes || std::ranges::any_of(*outcomes, is_served)) return outcomes;
  }
  recent_.reset();
  const Reading reading = TRY(read_verified(keys));
  read_at_ = context_.clock();
  if (read_at_ < standing_->serials_from) return Outcomes(requests.size());
  if (reading.serials.empty()) recent_ = reading;
  return draw_from(reading, requests, keys);
}

Result<Outcomes> SerialCounter::draw_from(const Reading& reading, std::span<const Request> requests,
                                          std::span<const std::string> keys) {
  std::optional<Reading> recent = std::exchange(recent_, std::nullopt);
  const std::int64_t last = reading.counter.value_or(CounterRow()).last;
  const std::int64_t start = current_period(format_, reading.unix_ms, last) * format_.radix();
  const Order order{name_, reading, std::max(last, start), start + format_.per_period()};

  Outcomes outcomes =
      TRY(format_.is_keyed ? draw_keyed(requests, order, keys) : draw_counted(requests, order));
  std::int64_t highest = 0;
  for (const std::optional<Result<Ids>>& outcome : outcomes) {
    if (outcome && *outcome) highest = std::max(highest, (*outcome)->back().last());
  }
  TRY(keep_mark(highest, reading.stamp));
  const bool is_busy = requests.size() > 1;
  if (is_busy && recent && recent->counter && std::ranges::all_of(outcomes, is_served)) {
    recent->counter->last = std::max(last, highest);
    recent_ = std::move(recent);
  }
  return outcomes;
}

Result<Outcomes> SerialCounter::draw_keyed(std::span<const Request> requests, Order order,
                                           std::span<const std::string> keys) {
  std::vector<std::string> served;
  for (const std::string& key : keys) {
    const bool is_new = !order.basis.serials.contains(key);
    if (is_new && order.floor + order.count >= order.ceiling) continue;
    order.count += is_new ? 1 : 0;
    served.push_back(key);
  }
  const SerialsByKey serials =
      TRY(served.empty() ? Result<SerialsByKey>() : context_.tables->enter(order, served));

  Outcomes outcomes(requests.size());
  for (std::size_t i = 0; i < requests.size(); ++i) {
    if (const auto found = serials.find(requests[i].key); found != serials.end()) {
      outcomes[i] = Ids{{found->second, 1}};
    } else if (order.count == 0 && std::ranges::count(served, requests[i].key) == 0) {
      outcomes[i] = used_up(name_, format_);
    }
  }
  return outcomes;
}

Result<Outcomes> SerialCounter::draw_counted(std::span<const Request> requests, Order order) {
  Outcomes outcomes(requests.size());
  std::vector<std::size_t> served;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    if (order.floor + requests[i].count > order.ceiling) {
      outcomes[i] = used_up(name_, format_);
    } else if (order.floor + order.count + requests[i].count <= order.ceiling) {
      order.count += requests[i].count;
      served.push_back(i);
    }
  }
  if (served.empty()) return outcomes;
  const std::optional<std::int64_t> last = TRY(context_.tables->advance(order));
  if (!last) return outcomes;

  std::int64_t next = *last - order.count + 1;
  for (const std::size_t i : served) {
    outcomes[i] = Ids{{next, requests[i].count}};
    next += requests[i].count;
  }
  return outcomes;
}

Result<std::int64_t> SerialCounter::resume(std::optional<std::int64_t> last_issued,
                                           const guard::Origin& origin) {
  constexpr std::int64_t day_seconds = 86'400;
  Backoff backoff(100ms);
  int rounds = 0;
  for (const Time deadline = Clock::now() + 5s; Clock::now() < deadline; ++rounds) {
    // The second round only confirms the first one's write.
    if (rounds > 1) std::this_thread::sleep_for(backoff.next_delay());
    const Reading reading = TRY(read({}));
    if (reading.answer.is_settling) continue;
    const CounterRow found = reading.counter.value_or(CounterRow{fingerprint_});
    if (!reading.is_unused && found.format != fingerprint_ && found.format != redis_fingerprint)
      return other_format(name_, found.format, format_);
    // The database does not know how far Redis has got.
    if (!last_issued && TRY(row_to_store(reading)).format == redis_fingerprint)
      return other_format(name_, redis_fingerprint, format_);
    // Serials never return to an earlier period, so a mistyped date could not be undone.
    if (last_issued.value_or(0) / format_.radix() >
        format_.period_at(reading.unix_ms / 1000 + day_seconds))
      return bad_setting("the date in --after lies in the future");

    const CounterRow due{fingerprint_,
                         std::max({found.last, reading.stamp.highest, last_issued.value_or(0)})};
    const guard::Stamp stamp = guard::stamp_for_resuming(reading.stamp, due.last, origin);
    if (reading.counter == due && merge(stamp, reading.stamp) == reading.stamp) return due.last;
    TRY(context_.tables->amend(name_, reading, due, stamp));
  }
  return keeps_changing();
}

}  // namespace leafd::serial
