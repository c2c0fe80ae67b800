#include "guard/guard.h"

namespace leafd::guard {
namespace {

// An idle node must report soon after a break opens, because the others wait for it.
constexpr Duration poll_interval = 500ms;
constexpr Duration poll_interval_while_waiting = 100ms;
constexpr Duration standing_lifetime = 10s;
constexpr Duration longest_call = 40s;

}  // namespace

Guard::Guard(Options options, std::unique_ptr<Marks> marks, std::unique_ptr<RecordStore> records,
             TagTable tags)
    : options_(std::move(options)),
      marks_(std::move(marks)),
      records_(std::move(records)),
      tags_(std::move(tags)) {
  marks_->change_memory([&](Memory& memory) {
    if (memory.last.node.empty()) memory.last.node = fmt::format("{:016x}", random());
  });
}

void Guard::set_listing_wakeup(std::function<void()> wake) {
  const std::lock_guard lock(mutex_);
  wake_listing_ = std::move(wake);
}

void Guard::watch_serial(const std::string& name) {
  const std::lock_guard lock(check_mutex_);
  if (std::ranges::count(options_.serials, name) > 0) return;
  options_.serials.push_back(name);
  if (std::exchange(options_.has_serials, true)) return;
  is_new_to_serials_ = true;
  records_->watch_serial_tables();
  next_heartbeat_ = long_ago;
}

Result<StandingPointer> Guard::check() {
  // Threads that wait together share the first check that begins after they arrived.
  const std::int64_t begun = checks_begun_;
  const std::lock_guard lock(check_mutex_);
  return checks_begun_ > begun ? last_outcome_ : run_check(/*compares_marks=*/false);
}

Status Guard::check_marks() {
  const std::lock_guard lock(check_mutex_);
  return run_check(/*compares_marks=*/true).status();
}

Time Guard::poll() {
  if (!records_) return never;
  const Result<StandingPointer> checked = check();
  if (checked || checked.needs_operator()) health_.update(checked.status());
  const bool is_waiting = !checked || (*checked)->access.failed_with(ErrorCode::store_unavailable);
  return options_.clock() + (is_waiting ? poll_interval_while_waiting : poll_interval);
}

void Guard::sign_off() {
  const std::lock_guard lock(check_mutex_);
  is_stopping_ = true;
  next_heartbeat_ = long_ago;
  // A store that is down would only delay the stop.
  if (records_ && has_read_ && last_outcome_) std::ignore = run_check(/*compares_marks=*/false);
}

Result<StandingPointer> Guard::run_check(bool compares_marks) {
  constexpr int most_steps = 12;
  ++checks_begun_;
  last_outcome_ = store_has_changed();
  for (int steps = 0; steps < most_steps; ++steps) {
    const Result<bool> is_done = take_step(compares_marks);
    if (is_done && !*is_done) continue;
    last_outcome_ = is_done ? Result(standing_) : is_done.error();
    break;
  }
  return last_outcome_;
}

// Reads the records, and makes at most one change to them. Returns whether that was the last.
Result<bool> Guard::take_step(bool& compares_marks) {
  const Reading store = TRY(records_->read());
  fleet_.replace({store.nodes, store.server.now_ms, options_.clock()});
  if (store.server.is_settling) return still_settling();
  adopt_or_leave_memory(store);

  std::optional<Cause> cause = find_break(store, marks_->memory(), !has_read_);
  if (!cause && store.origin && !store.origin->open &&
      (compares_marks || options_.clock() >= next_heartbeat_ ||
       marks_->memory().last.epoch != store.origin->epoch) &&
      TRY(is_store_behind(std::exchange(compares_marks, false)))) {
    cause = Cause{.is_behind = true};
  }
  if (cause) {
    publish(nullptr);
    TRY(records_->write_origin(open_break(store, marks_->memory(), *cause, random())));
    has_read_ = true;
    return false;
  }
  has_read_ = true;

  Origin origin = renewed_origin(store, random());
  if (origin.skip && (origin.skip->epoch == lifted_for_ || !tags_.read)) origin.skip.reset();
  if (!store.origin || origin.members != store.origin->members ||
      origin.skip.has_value() != store.origin->skip.has_value()) {
    TRY(records_->write_origin(origin));
    return false;
  }
  if (origin.open && !TRY(answer_break(store))) return false;
  // A commit of ours that was slow can look like another program's. This comes after the answer to
  // a break, whose writes need the revision that was read.
  if (store.server.is_rewritten) TRY(records_->write_origin(origin));
  if (origin.open) return true;

  TRY(beat(store));
  access_.update({});
  publish(std::make_shared<Standing>(
      Standing{.origin = origin, .now_ms = store.server.now_ms, .serials_from = serials_from_}));
  return true;
}

// A node that has been pointed at other hosts is in the same system if it finds the same store
// there. Otherwise it is a new node, and only its marks remain, as a warning.
void Guard::adopt_or_leave_memory(const Reading& store) {
  const Memory memory = marks_->memory();
  if (!memory.is_foreign) return;
  const bool is_same_store = store.origin && store.origin->store == memory.store;
  for (const Kind kind : {Kind::tag, Kind::serial})
    marks_->change_all(kind, [&](Mark& mark) { mark.is_foreign = !is_same_store; });
  marks_->change_memory([&](Memory& own) {
    if (!is_same_store) own = {.last = {.node = fmt::format("{:016x}", random())}};
    own.is_foreign = false;
  });
}

// Compares the marks of the serials, and brings them up to date. The listing does that for tags.
Result<bool> Guard::is_store_behind(bool compares_tags) {
  const MarkTable tag_marks = compares_tags ? marks_->all(Kind::tag) : MarkTable();
  if (compares_tags && TRY(survey_tags(*records_, tags_)).is_behind(tag_marks)) return true;

  const MarkTable serial_marks = marks_->all(Kind::serial);
  const std::optional<Survey> serials = TRY(survey_own_serials());
  if (!serials) return false;
  if (serials->is_behind(serial_marks)) return true;
  for (const auto& [name, counter] : serials->counters) {
    if (serial_marks.contains(name) && serial_marks.at(name).is_foreign) continue;
    marks_->change(Kind::serial, name,
                   [&, value = counter, stamp = serials->stamp_of(name)](Mark& mark) {
                     note_in_mark(mark, value, stamp);
                   });
  }
  is_new_to_serials_ = false;
  return false;
}

// Serials whose tables cannot be used are not issued either, and must not hold up the tags. So the
// checks that follow such a failure leave them out for a while.
Result<std::optional<Survey>> Guard::survey_own_serials() {
  if (options_.clock() < retry_serials_at_) return {};
  Result<Survey> serials = survey_serials(*records_, options_.serials);
  if (serials) return std::optional(std::move(*serials));
  if (!serials.needs_operator()) return serials.error();
  retry_serials_at_ = options_.clock() + 5s;
  return Error{ErrorCode::store_unavailable, serials.error().detail};
}

bool Guard::run_unless_break(const Standing& standing, const std::function<void()>& note) {
  const std::shared_lock lock(mutex_);
  if (records_ && (!standing_ || standing_->origin.phase() != standing.origin.phase()))
    return false;
  // A node that was paused in the middle of a call may have dropped out of the roster.
  if (records_ && options_.clock() - checked_at_ > longest_call) return false;
  note();
  return true;
}

void Guard::note_listing(const Standing& standing) {
  run_unless_break(standing, [&] {
    marks_->change_memory([&](Memory& memory) { memory.seen_ms = standing.now_ms; });
    has_seen_counters_ = true;
    lifted_for_ = standing.origin.skip.value_or(Skip()).epoch;
  });
}

Status Guard::write_stamps(Kind kind, const Stamps& stamps, const Standing& standing) {
  if (!records_ || stamps.empty()) return {};
  const std::lock_guard lock(check_mutex_);
  if (!run_unless_break(standing, [] {})) return store_has_changed();
  return records_->write_stamps(kind, stamps);
}

void Guard::publish(StandingPointer standing) {
  const auto summary = [](const StandingPointer& own) {
    return own ? std::pair(own->origin.phase(), own->access.failed_with(ErrorCode::store_behind))
               : std::pair<std::int64_t, bool>();
  };
  const std::lock_guard lock(mutex_);
  if (standing && summary(standing) != summary(standing_)) wake_listing_();
  standing_ = std::move(standing);
  checked_at_ = options_.clock();
}

StandingPointer Guard::fresh_standing() const {
  const std::shared_lock lock(mutex_);
  return standing_ && options_.clock() - checked_at_ < standing_lifetime ? standing_ : nullptr;
}

// A failover can lose commits without taking a counter below this node's mark, so each tag skips.
StandingPointer Guard::standing_without_records(const Answer& answer) {
  const std::lock_guard lock(check_mutex_);
  const std::int64_t former = marks_->memory().server;
  if (former != 0 && former != answer.server)
    marks_->change_all(Kind::tag, [](Mark& mark) { mark.stopped_for = 1; });
  marks_->change_memory([&](Memory& memory) {
    memory.server = answer.server;
    memory.is_foreign = false;
  });
  return std::make_shared<Standing>(Standing{.has_stamps = false});
}

Result<StandingPointer> Gate::pass(const Answer& answer) {
  if (!guard_.records_) return guard_.standing_without_records(answer);
  if (answer.is_settling) return still_settling();
  const auto applies = [&](const StandingPointer& standing) {
    return standing && standing->origin.phase() == answer.phase &&
           standing->origin.server == answer.server;
  };
  if (StandingPointer known = guard_.fresh_standing(); passed_ == answer && applies(known))
    return known;
  StandingPointer checked = TRY(guard_.check());
  if (!applies(checked)) return store_has_changed();
  passed_ = answer;
  return checked;
}

Result<StandingPointer> Gate::pass_connection(std::int64_t connection) {
  const Answer answer{.connection = connection};
  if (StandingPointer known = guard_.fresh_standing(); known && passed_ == answer) return known;
  StandingPointer checked = TRY(guard_.check());
  passed_ = answer;
  return checked;
}

Error still_settling() {
  return {ErrorCode::settling,
          "the tables were created a moment ago, and a dump may still be loading; retry"};
}

Error store_has_changed() {
  return {ErrorCode::store_unavailable, "the database has just changed; retry"};
}

}  // namespace leafd::guard
