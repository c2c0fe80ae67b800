#include "schemes/serial/service.h"

#include <future>

namespace leafd::serial {
namespace {

Status run_on(Worker& thread, const std::function<Status()>& work) {
  std::packaged_task<Status()> task(work);
  thread.post_at(Clock::now(), [&] { task(); });
  return task.get_future().get();
}

}  // namespace

Service::Service(const Options& options, StorePointer redis, CounterContext context,
                 TablesPointer listings, Worker& timer)
    : options_(options),
      catalog_(options.usual),
      database_(options_, catalog_, std::move(context), database_thread_),
      database_batcher_(options_.wait, catalog_, database_, database_thread_, timer),
      redis_(std::move(redis)) {
  lister_.emplace(catalog_, options_.refresh, std::move(listings));
  if (redis_) redis_batcher_.emplace(options_.wait, catalog_, *redis_, redis_thread_, timer);
}

SchemeStatus Service::status() const {
  const bool needs_redis = redis_ && (!database_.has_names() || !database_.health());
  return {redis_ || !catalog_.is_empty(), issued_,
          needs_redis ? redis_->health() : database_.health()};
}

std::vector<std::string> Service::counter_names() const {
  std::vector<std::string> names;
  for (const auto& [name, entry] : catalog_.all()) {
    if (entry.source != Catalog::Source::state) names.push_back(name);
  }
  return names;
}

std::optional<CounterStatus> Service::counter(std::string_view name) const {
  const std::optional<Catalog::Entry> entry = catalog_.find(name);
  if (!entry) return {};
  const Format& format = *entry->format;
  CounterStatus status = entry->standing->usage.status(format);
  if (status.access) status.access = check_key(name);
  if (status.access)
    status.access = format.is_in_db || !redis_ ? database_.health() : redis_->health();
  if (status.access && status.supply && status.supply->left == 0)
    status.access = used_up(name, format);
  return status;
}

Status Service::check_key(std::string_view name) const {
  const std::optional<Catalog::Entry> entry = catalog_.find(name);
  if (!entry) return redis_ ? Status() : unknown_serial(name, catalog_);
  if (entry->format->is_in_db || redis_ || entry->source == Catalog::Source::state)
    return entry->standing->access.status();
  return Error{ErrorCode::disabled,
               "serial {} has no store; set the store of its format to db, or set redis",
               in_quotes(name)};
}

// Redis serves any name, and must not depend on the database for those that it can serve.
bool Service::must_look_up(const std::optional<Catalog::Entry>& entry,
                           const Request& request) const {
  if (!database_.shares_formats()) return false;
  return entry ? entry->source == Catalog::Source::state : !redis_ || request.needs_database();
}

void Service::draw(const Draw& draw, const Completion<Ids>& done) {
  Result<Request> request = read_request(draw.query);
  if (!request) return done(request.error());
  request->count = draw.count;
  const std::optional<Catalog::Entry> entry = catalog_.find(draw.key);
  const Format& format = entry ? *entry->format : options_.usual;
  const bool needs_lookup = must_look_up(entry, *request);
  if (!needs_lookup) {
    // The database is asked even after a refusal, so that a resumed serial is served at once.
    Status usable = format.is_in_db ? Status() : check_key(draw.key);
    if (usable) usable = check_request(*request, draw.key, format);
    if (!usable) return done(usable.error());
  }

  const auto answer = [this, done, name = std::string(draw.key), series = request->series,
                       count = draw.count, writer = draw.writer](const Result<Issued>& issued) {
    note_outcome(name, count, issued);
    if (!issued) return done(issued.error());
    *writer = issued->format->writer(series);
    done(issued->ids);
  };
  if (format.is_in_db || needs_lookup) return database_batcher_.draw(draw.key, *request, answer);
  redis_batcher_ ? redis_batcher_->draw(draw.key, *request, answer) : done(format_has_changed());
}

void Service::note_outcome(const std::string& name, std::int64_t count,
                           const Result<Issued>& outcome) {
  if (outcome) issued_ += count;
  const std::optional<Catalog::Entry> entry = catalog_.find(name);
  if (!entry) return;
  Usage& usage = entry->standing->usage;
  if (outcome) usage.note(*outcome->format, outcome->ids.back().last(), count);
  if (outcome.failed_with(ErrorCode::store_behind) && !entry->format->is_in_db)
    usage.note_stop(outcome.error());
}

Result<Command> Service::parse_command(std::string_view /*verb*/, const std::string& name,
                                       std::string_view query) {
  const PageQuery page = TRY(read_page_query(name, query));
  return Command([this, page](const Completion<Receipt>& done) {
    const Request lookup{.count = 0, .key = "any", .arrived = Clock::now()};
    if (must_look_up(catalog_.find(page.name), lookup)) {
      database_batcher_.draw(page.name, lookup, [=, this](const Result<Issued>& found) {
        found ? list(page, done) : done(found.error());
      });
    } else {
      list(page, done);
    }
    return [] {};
  });
}

void Service::list(const PageQuery& page, const Completion<Receipt>& done) {
  const FormatPointer format = catalog_.format_of(page.name);
  Status usable = format->is_in_db ? Status() : check_key(page.name);
  if (usable) usable = check_page_query(page, *format);
  if (!usable || !lister_) return done(usable.error());
  lister_->list(page, format, done);
}

Status Service::check_formats(const Formats& formats) {
  // Redis records no formats, so only the running ones show what it may have issued.
  for (const auto& [old_name, entry] : catalog_.all()) {
    const Format& old = *entry.format;
    if (old.is_in_db || entry.source != Catalog::Source::settings || !redis_) continue;
    for (const auto& [name, format] : formats) {
      const bool is_same_counter = name == old_name &&
                                   fingerprint_of(format) == fingerprint_of(old) &&
                                   format.source() == old.source();
      if (is_same_counter || (format.allows_overlap && name != old_name) ||
          !may_overlap(format, old))
        continue;
      return bad_setting("serial {} could repeat the texts that serial {} has issued; {}",
                         in_quotes(name), in_quotes(old_name), overlap_remedy);
    }
  }
  return database_.has_formats(formats)
             ? Status()
             : run_on(database_thread_, [&] { return database_.check_formats(formats); });
}

void Service::set_formats(const Formats& formats) {
  if (database_.has_formats(formats)) return;
  std::ignore = run_on(database_thread_, [&] {
    database_.set_formats(formats);
    return Status();
  });
}

}  // namespace leafd::serial
