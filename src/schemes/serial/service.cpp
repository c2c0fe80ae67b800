#include "schemes/serial/service.h"

#include <fmt/chrono.h>

#include "base/text.h"
#include "base/url.h"

namespace leafd::serial {
namespace {

constexpr std::int64_t usual_page = 100;
constexpr std::int64_t largest_page = 1000;

std::string to_json(const std::vector<Entry>& entries, const Format& format) {
  const auto to_object = [&](const Entry& entry) {
    return fmt::format(R"({{"serial":"{}","key":{},"time":"{:%FT%T}.{:03}Z"}})",
                       format.to_text(entry.serial), in_quotes(entry.key),
                       fmt::gmtime(entry.unix_ms / 1000), entry.unix_ms % 1000);
  };
  return fmt::format(R"({{"serials":[{}]}})", joined(mapped(entries, to_object), ","));
}

Usages usages_for(const Options& options) {
  Usages usages;
  for (const auto& [name, format] : options.formats) usages.try_emplace(name);
  return usages;
}

}  // namespace

Service::Service(Options options, Stores stores, Worker& timer)
    : options_(std::move(options)),
      usages_(usages_for(options_)),
      database_(options_, std::move(stores.context), usages_, database_thread_),
      database_batcher_(options_, database_, database_thread_, timer),
      redis_(std::move(stores.redis)),
      lister_(options_, std::move(stores.listings)) {
  if (redis_) redis_batcher_.emplace(options_, *redis_, redis_thread_, timer);
}

SchemeStatus Service::status() const {
  const bool needs_redis = redis_ && (!options_.uses_db() || !database_.health());
  return {true, issued_, needs_redis ? redis_->health() : database_.health()};
}

std::vector<std::string> Service::counter_names() const {
  return mapped(usages_, [](const auto& entry) { return entry.first; });
}

std::optional<CounterStatus> Service::counter(std::string_view name) const {
  const auto usage = usages_.find(name);
  if (usage == usages_.end()) return {};
  const Format& format = options_.format_of(name);
  CounterStatus status = usage->second.status(format);
  if (status.access) status.access = check_key(name);
  if (status.access) status.access = format.is_in_db ? database_.health() : redis_->health();
  if (status.access && status.supply && status.supply->left == 0)
    status.access = used_up(name, format);
  return status;
}

Status Service::check_key(std::string_view name) const {
  if (options_.format_of(name).is_in_db || redis_) return database_.access(name);
  if (!options_.formats.contains(name)) {
    return Error{ErrorCode::unknown_tag, "there is no serial {}; add it to serial.formats",
                 in_quotes(name)};
  }
  return Error{ErrorCode::disabled,
               "serial {} has no store; set the store of its format to db, or set redis",
               in_quotes(name)};
}

Result<Request> Service::read_request(const Draw& request, const Format& format) const {
  const std::int64_t most =
      format.is_keyed ? 1 : format.per_period() * (format.periods_to_borrow() + 1);
  if (request.count > most) {
    return bad_request("count can be {} at most with {}", most,
                       format.is_keyed ? "a keyed serial" : "this serial's width");
  }
  if (format.is_keyed) {
    const std::string key = text_parameter(request.query, "key").value_or("");
    if (check_name(key)) return Request{1, key};
    return bad_request("this serial needs a key: 1 to 255 characters of UTF-8, percent-encoded");
  }
  if (parameter(request.query, "key")) {
    return bad_request(
        "serial.formats has no keyed serial {}, so a retry would get a new number; check "
        "the name, or send no key",
        in_quotes(request.key));
  }
  return Request{request.count, ""};
}

void Service::draw(const Draw& request, const Completion<Ids>& done) {
  const Format& format = options_.format_of(request.key);
  // The database is asked even after a refusal, so that a resumed serial is served at once.
  if (const Status known = format.is_in_db ? Status() : check_key(request.key); !known)
    return done(known.error());
  const Result<Request> asked = read_request(request, format);
  if (!asked) return done(asked.error());

  const auto count_and_answer = [this, &format, usage = usages_.find(request.key),
                                 count = request.count, done](Result<Ids> ids) {
    if (ids) issued_ += count;
    if (usage != usages_.end()) {
      if (ids) usage->second.note(format, ids->back().last(), count);
      if (ids.failed_with(ErrorCode::store_behind) && !format.is_in_db)
        usage->second.note_stop(ids.error());
    }
    done(std::move(ids));
  };
  if (format.is_in_db) return database_batcher_.draw(request.key, *asked, count_and_answer);
  if (redis_batcher_) redis_batcher_->draw(request.key, *asked, count_and_answer);
}

Result<Command> Service::parse_command(std::string_view /*verb*/, const std::string& name,
                                       std::string_view query) {
  const Format& format = options_.format_of(name);
  if (!format.is_in_db) TRY(check_key(name));
  if (!format.is_keyed)
    return bad_request("serial {} is not keyed, so it has no list", in_quotes(name));
  const std::int64_t offset = parse_integer(parameter(query, "offset").value_or("0")).value_or(-1);
  const std::optional<std::string_view> given_limit = parameter(query, "limit");
  const std::int64_t limit = given_limit ? parse_integer(*given_limit).value_or(0) : usual_page;
  if (offset < 0 || limit < 1 || limit > largest_page) {
    return bad_request("offset must be at least 0, and limit from 1 to {}", largest_page);
  }
  return Command([=, this, &format](const Completion<Receipt>& done) {
    lister_.list(name, offset, limit, [&format, done](const Result<std::vector<Entry>>& entries) {
      done(entries ? Result(Receipt{to_json(*entries, format)}) : entries.error());
    });
    return [] {};
  });
}

}  // namespace leafd::serial
