#include "schemes/serial/book.h"

#include <boost/algorithm/string/replace.hpp>
#include <thread>

#include "base/backoff.h"
#include "base/text.h"

namespace leafd::serial {
namespace {

Error still_settling() {
  return {
      ErrorCode::store_unavailable,
      "the tables of serials were created a moment ago, and a dump may still be loading; retry"};
}

Error keeps_changing() {
  return {ErrorCode::store_unavailable, "the serial's row in leaf_serial keeps changing; retry"};
}

// Each member of a cluster created its tables at another time, so those times cannot be compared.
bool may_have_lost_commits(const Home& written, const Home& now) {
  return written.origin != now.origin ||
         (written.member == now.member && written.created != now.created);
}

bool differs_only_in_member(const Counter& stored, const Counter& due) {
  return stored.home.origin == due.home.origin && stored.home.member != due.home.member &&
         stored.last == due.last && stored.lost_in == due.lost_in;
}

bool is_served(const std::optional<Result<Ids>>& outcome) {
  return outcome && *outcome;
}

std::string resume_command(const std::string& name) {
  return fmt::format("leafd serial resume '{}' --after SERIAL",
                     boost::replace_all_copy(name, "'", R"('\'')"));
}

}  // namespace

std::string fingerprint_of(const Format& format) {
  if (!format.is_in_db) return std::string(redis_fingerprint);
  return fmt::format("store=db period={} width={} keyed={} prefix={}", format.period_name(),
                     format.width, format.is_keyed, in_quotes(format.prefix));
}

Book::Book(std::string name, const Format& format, Desk& desk)
    : name_(std::move(name)), format_(format), fingerprint_(fingerprint_of(format)), desk_(desk) {}

// If the clock goes back, serials stay in the latest period that they have reached.
std::int64_t Book::current_period(const Reading& reading, std::int64_t last) const {
  return std::max(format_.period_at(reading.unix_ms / 1000), last / format_.radix());
}

// Returns the counter as it should be, given the reading and what this node remembers.
Result<Counter> Book::due_counter(const Reading& reading) {
  if (reading.is_settling) return still_settling();
  const std::optional<Mark> mark = desk_.marks.get(name_);
  Counter counter = reading.counter.value_or(Counter{fingerprint_, 0, reading.home});
  if (!reading.counter && format_.is_in_db) {
    const bool was_on_redis =
        mark ? mark->format == redis_fingerprint : TRY(desk_.is_on_redis(name_));
    if (was_on_redis) counter.format = redis_fingerprint;
  }
  if (!format_.is_in_db || counter.format != fingerprint_) return counter;

  // A mark from another database may belong to an unrelated system, so it must not change an
  // existing counter. judge() still heeds it.
  const bool is_mark_usable =
      mark && mark->format == fingerprint_ && (!mark->is_foreign || !reading.counter);
  const std::int64_t issued = is_mark_usable ? mark->serial : 0;
  const bool is_lost = (mark && !reading.counter) || counter.last < issued ||
                       may_have_lost_commits(counter.home, reading.home);
  counter.home = reading.home;
  counter.last = std::max(counter.last, issued);
  if (is_lost) counter.lost_in = std::max(counter.lost_in, current_period(reading, counter.last));
  return counter;
}

Status Book::judge(const Counter& counter, const Reading& reading) const {
  if (counter.format != fingerprint_) return moved_error(counter.format);
  if (!format_.is_in_db) return {};
  const Mark mark = desk_.marks.get(name_).value_or(Mark());
  if (mark.format == fingerprint_ && counter.last < mark.serial) {
    return Error{ErrorCode::store_behind,
                 "this node has issued serial {} up to {} from another database. If this is the "
                 "same system, run `{}` with the highest that was issued. If not, stop this node "
                 "and delete the file `serials` in its state directory",
                 in_quotes(name_), format_.to_text(mark.serial), resume_command(name_)};
  }
  // A new period repeats no serial. But a lost key would get a second serial, so keyed formats
  // always wait for the operator.
  const bool has_passed =
      !format_.is_keyed && current_period(reading, counter.last) > counter.lost_in;
  return counter.lost_in == no_loss || has_passed ? Status() : loss_error(counter);
}

Error Book::loss_error(const Counter& counter) const {
  if (format_.period == Period::second && !format_.is_keyed)
    return {ErrorCode::store_unavailable, "the database may have lost serials of this second"};
  return {ErrorCode::store_behind,
          "the database may have lost commits of serial {}, because its tables were restored, "
          "altered or moved. {}. To go on, run `{}` with the highest that was issued, or with "
          "--nothing-lost in place of --after",
          in_quotes(name_),
          counter.last == 0 ? "No serial is known to have been issued"
                            : "The highest known is " + format_.to_text(counter.last),
          resume_command(name_)};
}

Error Book::moved_error(const std::string& recorded) const {
  if (recorded == redis_fingerprint) {
    return {ErrorCode::store_behind,
            "serial {} has been kept in Redis. To move it to db, stop drawing it on all nodes, and "
            "run `{}` with the highest that was issued",
            in_quotes(name_), resume_command(name_)};
  }
  return {ErrorCode::layout_mismatch,
          "serial {} is recorded with the format ({}), and this node has ({}). Give all nodes the "
          "recorded format, or use a new name",
          in_quotes(name_), recorded, fingerprint_};
}

Result<Reading> Book::read_verified(std::span<const std::string> keys) {
  for (int attempts = 0; attempts < 4; ++attempts) {
    Reading reading = TRY(desk_.ledger->read(name_, keys));
    const Counter due = TRY(due_counter(reading));
    // Nodes that write to different members of a cluster would take the row over from each other
    // at every draw, so that is done only once a second.
    const bool is_takeover = reading.counter && differs_only_in_member(*reading.counter, due);
    if (reading.counter != due && (!is_takeover || Clock::now() >= next_takeover_)) {
      if (is_takeover) next_takeover_ = Clock::now() + 1s;
      TRY(desk_.ledger->amend(name_, reading, due));
      continue;
    }
    // Even a node that is refused remembers that the name is in the database.
    if (due.format == fingerprint_ || (!format_.is_in_db && due.format != redis_fingerprint))
      desk_.marks.set_format(name_, due.format);
    TRY(judge(due, reading));
    return reading;
  }
  return keeps_changing();
}

Status Book::check_mark() const {
  const std::optional<Mark> mark = desk_.marks.get(name_);
  if (format_.is_in_db || !mark || mark->format == fingerprint_) return {};
  return moved_error(mark->format);
}

// Serials on Redis do not depend on the database, which may be down or lack the tables.
Status Book::verify() {
  recent_.reset();
  if (format_.is_in_db) return read_verified({}).status();
  TRY(check_mark());
  desk_.marks.set_format(name_, fingerprint_);
  std::ignore = read_verified({});
  return check_mark();
}

Status Book::inspect() {
  TRY(check_mark());
  const Result<Reading> reading = desk_.ledger->read(name_, {});
  if (!format_.is_in_db && (!reading || reading->is_settling)) return {};
  TRY(reading.status());
  return judge(TRY(due_counter(*reading)), *reading);
}

Result<Book::Outcomes> Book::draw(std::span<const Request> requests) {
  std::vector<std::string> keys;
  for (const Request& request : requests) {
    if (format_.is_keyed && std::ranges::count(keys, request.key) == 0) keys.push_back(request.key);
  }
  // A busy name saves the round trip of a reading. That is safe, because an order takes nothing if
  // its basis is out of date, as when one of the keys is known after all.
  constexpr Duration longest_reuse = 100ms;
  if (const Time now = Clock::now(); recent_ && now < read_at_ + longest_reuse) {
    Reading reading = *recent_;
    reading.unix_ms += (now - read_at_) / 1ms;
    Result<Outcomes> outcomes = draw_from(reading, requests, keys);
    if (!outcomes || std::ranges::any_of(*outcomes, is_served)) return outcomes;
  }
  recent_.reset();
  const Reading reading = TRY(read_verified(keys));
  read_at_ = Clock::now();
  if (reading.serials.empty()) recent_ = reading;
  return draw_from(reading, requests, keys);
}

Result<Book::Outcomes> Book::draw_from(const Reading& reading, std::span<const Request> requests,
                                       std::span<const std::string> keys) {
  std::optional<Reading> recent = std::exchange(recent_, std::nullopt);
  const std::int64_t last = reading.counter.value_or(Counter()).last;
  const std::int64_t start = current_period(reading, last) * format_.radix();
  const Order order{name_, reading, std::max(last, start), start + format_.per_period()};

  Outcomes outcomes =
      TRY(format_.is_keyed ? draw_keyed(requests, order, keys) : draw_counted(requests, order));
  std::int64_t highest = 0;
  for (const std::optional<Result<Ids>>& outcome : outcomes) {
    if (outcome && *outcome) highest = std::max(highest, (*outcome)->back().last());
  }
  desk_.marks.raise(name_, highest);
  const bool is_busy = requests.size() > 1;
  if (is_busy && recent && recent->counter && std::ranges::all_of(outcomes, is_served)) {
    recent->counter->last = std::max(last, highest);
    recent_ = std::move(recent);
  }
  return outcomes;
}

Result<Book::Outcomes> Book::draw_keyed(std::span<const Request> requests, Order order,
                                        std::span<const std::string> keys) {
  std::vector<std::string> served;
  for (const std::string& key : keys) {
    const bool is_new = !order.basis.serials.contains(key);
    if (is_new && order.floor + order.count >= order.ceiling) continue;
    order.count += is_new ? 1 : 0;
    served.push_back(key);
  }
  const SerialsByKey serials =
      TRY(served.empty() ? Result<SerialsByKey>() : desk_.ledger->enter(order, served));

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

Result<Book::Outcomes> Book::draw_counted(std::span<const Request> requests, Order order) {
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
  const std::optional<std::int64_t> last = TRY(desk_.ledger->advance(order));
  if (!last) return outcomes;

  std::int64_t next = *last - order.count + 1;
  for (const std::size_t i : served) {
    outcomes[i] = Ids{{next, requests[i].count}};
    next += requests[i].count;
  }
  return outcomes;
}

Result<std::int64_t> Book::resume(std::optional<std::int64_t> last_issued) {
  constexpr std::int64_t day_seconds = 86'400;
  Backoff backoff(100ms);
  for (const Time deadline = Clock::now() + 5s; Clock::now() < deadline;
       std::this_thread::sleep_for(backoff.next_delay())) {
    const Reading reading = TRY(desk_.ledger->read(name_, {}));
    if (reading.is_settling) continue;
    const Counter found = reading.counter.value_or(Counter{fingerprint_, 0, {}});
    if (found.format != fingerprint_ && found.format != redis_fingerprint)
      return moved_error(found.format);
    // The database does not know how far Redis has got.
    if (!last_issued && TRY(due_counter(reading)).format == redis_fingerprint)
      return moved_error(std::string(redis_fingerprint));
    // Serials never return to an earlier period, so a mistyped date could not be undone.
    if (last_issued.value_or(0) / format_.radix() >
        format_.period_at(reading.unix_ms / 1000 + day_seconds))
      return bad_setting("the date in --after lies in the future");

    const Counter due{fingerprint_, std::max(found.last, last_issued.value_or(0)), reading.home};
    if (reading.counter == due) return due.last;
    TRY(desk_.ledger->amend(name_, reading, due));
  }
  return keeps_changing();
}

}  // namespace leafd::serial
