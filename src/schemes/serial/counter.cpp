#include "schemes/serial/counter.h"

#include "base/text.h"
#include "schemes/serial/serial_check.h"

namespace leafd::serial {

Error keeps_changing() {
  return {ErrorCode::store_unavailable, "the serial's row in leaf_serial keeps changing; retry"};
}

std::vector<std::string> remembered_from_database(const StateFile& state) {
  std::vector<std::string> names;
  for (const auto& [name, entry] : state.entries("serials")) {
    if (!entry.ends_with(redis_fingerprint)) names.push_back(name);
  }
  return names;
}

SerialCounter::SerialCounter(std::string name, const Format& format, CounterContext& context,
                             bool is_own_format)
    : name_(std::move(name)),
      given_format_(format),
      is_own_format_(is_own_format),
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
Result<Reading> SerialCounter::read(const Keys& keys) {
  Reading reading = TRY(context_.tables->read(name_, keys));
  const std::int64_t lead_ms = reading.unix_ms - context_.unix_ms();
  if (format_.is_in_db && std::abs(lead_ms) * 1ms > largest_clock_difference)
    return clocks_differ(lead_ms);
  format_ = as_stored(given_format_, reading.row().format);
  fingerprint_ = fingerprint_of(format_);
  return reading;
}

// Returns the row as it should be stored, which is usually as it is.
Result<CounterRow> SerialCounter::row_to_store(const Reading& reading) {
  if (reading.answer.is_settling) return guard::still_settling();
  CounterRow counter = reading.counter.value_or(CounterRow{fingerprint_});
  // A mistake in the format can be corrected until the name is bound, just before its first serial.
  // After a loss, only the operator knows whether there was one.
  const bool shows_loss =
      counter.lost_in != no_loss || reading.stamp.highest > 0 || reading.stamp.is_stopped();
  if (reading.is_unused && is_own_format_ && !shows_loss && format_.is_in_db &&
      counter.format != redis_fingerprint)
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

// Returns the stored fingerprints that do not stand in this name's way. It fails if a name that is
// used has another. The settings cannot tell that of a name which is not in them.
Result<std::vector<std::string>> SerialCounter::harmless_formats() {
  const StoredFormats stored = TRY(context_.tables->read_formats());
  const Format& own = given_format_.has_many_counters ? given_format_ : format_;
  std::vector<std::string> harmless;
  for (const auto& [name, row] : stored) {
    if (name == name_) continue;
    const std::optional<Format> other = parse_stored_format(row.fingerprint);
    if (own.allows_overlap || !other || !may_overlap(own, *other)) {
      harmless.push_back(row.fingerprint);
    } else if (row.is_used) {
      return Error{ErrorCode::layout_mismatch,
                   "serial {} could repeat the texts that serial {} has issued; {}",
                   in_quotes(name_), in_quotes(name), overlap_remedy};
    }
  }
  return harmless;
}

// A name is checked until it has issued a serial in the form that it is to have.
Status SerialCounter::check_overlap(const CounterRow& due) {
  const bool has_many = given_format_.has_many_counters || format_.has_many_counters;
  const bool has_issued = has_many ? format_.is_total(due.last) : due.last > 0;
  return has_issued || format_.allows_overlap ? Status() : harmless_formats().status();
}

// A name must be bound to its format, and must then pass check_overlap(), before its counter first
// rises. So of two names with the same texts, at least one sees the other. The tables bind only the
// first of them, so that it can go on, and the second can still get another format.
Status SerialCounter::bind(const Reading& reading, const CounterRow& due) {
  const std::vector<std::string> harmless = TRY(harmless_formats());
  return context_.tables->bind(name_, reading, due, harmless);
}

Result<Reading> SerialCounter::read_verified(const Keys& keys, bool will_issue) {
  for (int attempts = 0; attempts < 6; ++attempts) {
    const guard::Mark mark =
        format_.is_in_db ? context_.guard->marks().get(guard::Kind::serial, name_) : guard::Mark();
    Reading reading = TRY(read(keys));
    CounterRow due = TRY(row_to_store(reading));
    const bool has_due_format = reading.counter.value_or(due).format == due.format;
    if (format_.is_in_db && due.format == fingerprint_ && has_due_format) {
      TRY(check_overlap(due));  // First, because the end of a stop binds the name.
      if (!TRY(check_for_loss(reading, due, mark))) continue;
      // A name moves from one counter to many if its format has come to need that, and never back.
      const bool will_grow = given_format_.has_many_counters && !format_.has_many_counters;
      const bool must_bind = reading.is_unused ? will_issue : will_grow;
      if (will_grow) due.format = fingerprint_of(given_format_);
      if (must_bind || will_grow) {
        TRY(must_bind ? bind(reading, due) : context_.tables->amend(name_, reading, due, {}));
        continue;
      }
    } else if (!reading.counter || !has_due_format) {
      TRY(context_.tables->amend(name_, reading, due, std::nullopt));
      continue;
    }
    // Even a node that is refused remembers that the name is in the database.
    if (due.format == fingerprint_ || (!format_.is_in_db && due.format != redis_fingerprint))
      remember_format(due.format);
    if (due.format != fingerprint_) return other_format(name_, due.format, format_);
    if (format_.is_in_db) last_row_ = due;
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
  if (check.has_outlasted_loss && (!reading.counter || reading.is_unused)) {
    TRY(bind(reading, due));
    return false;
  }
  if (check.has_outlasted_loss) {
    // This closes the periods that have lost serials, even to a format that later allows
    // back-dating.
    const std::int64_t known = std::max(due.last, stamp.highest);
    const std::int64_t last =
        std::max(known, current_period(format_, reading.unix_ms, known) * format_.radix());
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

Status SerialCounter::check_series() const {
  if (!format_.has_many_counters || !last_row_ || last_row_->lost_in == no_loss) return {};
  return stopped_series(name_, format_.has_series() ? "SERIES" : "", last_row_->missing);
}

std::optional<std::int64_t> SerialCounter::last_read() const {
  if (!last_row_) return {};
  return format_.has_many_counters ? WideNumber::base : last_row_->last;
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

Result<std::optional<Reading>> SerialCounter::read_checked() {
  TRY(check_store());
  const Result<Reading> reading = read({});
  if (!format_.is_in_db && (!reading || reading->answer.is_settling)) return {};
  TRY(reading.status());
  const CounterRow due = TRY(row_to_store(*reading));
  if (due.format != fingerprint_) return other_format(name_, due.format, format_);
  TRY(check_overlap(due));
  last_row_ = due;
  return format_.is_in_db ? std::optional(*reading) : std::nullopt;
}

Status SerialCounter::check_format() {
  return read_checked().status();
}

Status SerialCounter::inspect(const guard::Standing& standing, const guard::Mark& mark) {
  const std::optional<Reading> reading = TRY(read_checked());
  if (!reading || !last_row_) return {};
  TRY(check_serial(name_, format_, *last_row_, *reading, mark, standing).access);
  return check_series();
}

}  // namespace leafd::serial
