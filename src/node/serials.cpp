// Opens, examines and resumes the scheme of serial numbers.

#include "base/text.h"
#include "node/recovery.h"
#include "schemes/serial/service.h"

namespace leafd {
namespace {

// Asking a Redis that does not answer holds up all names, so a failure is repeated for a while.
std::function<Result<bool>(const std::string&)> serial_finder(const BackendPointer& redis) {
  return [redis, answer = Result(false), retry_at = long_ago](const std::string& name) mutable {
    const Time began = Clock::now();
    if (began < retry_at) return answer;
    answer = redis->has_serial(name);
    if (!answer) retry_at = Clock::now() + (Clock::now() - began) * 10;
    return answer;
  };
}

Result<serial::CounterContext> open_context(Node& node) {
  const Settings& settings = node.settings();
  if (!settings.serial.uses_db() && !node.redis()) {
    return Error{ErrorCode::disabled,
                 "serials are off; give serial.formats one whose store is db, or set redis"};
  }
  serial::CounterContext context;
  context.state = TRY(node.state());
  context.database = node.db()->name();
  context.guard = node.guard_of(*node.db());
  if (node.redis()) context.is_on_redis = serial_finder(*node.redis());
  if (!settings.serial.formats.empty() || !context.state->entries("serials").empty())
    context.tables = TRY(node.db()->open_serial_tables());
  return context;
}

Result<OpenStore> open_database_of_serials(Node& node, bool may_create) {
  const auto db = std::ranges::find(node.guarded(), node.db(), &GuardedBackend::backend);
  OpenStore store = TRY(open_store(node, *db, may_create));
  store.tags.reset();  // Their faults have a section of their own.
  return store;
}

Result<Review> review_serials(Node& node) {
  if (!node.settings().serial.uses_db()) return {};
  OpenStore store = TRY(open_database_of_serials(node, /*may_create=*/false));
  return review_store(store, {TRY(read_own_knowledge(node.settings(), store.guarded))});
}

}  // namespace

OpenedScheme open_serials(Node& node) {
  serial::CounterContext context = TRY(open_context(node));
  serial::TablesPointer listings;
  if (node.settings().serial.uses_db()) {
    logger().info("serials with \"store\": \"db\" come from {}{}", node.db()->name(),
                  node.db()->is_local() ? ", which is for one node only" : "");
    listings = TRY(node.db()->open_serial_tables());
  }
  serial::StorePointer redis;
  if (const Result<BackendPointer>& backend = node.redis())
    redis = TRY((*backend)->open_serials(node.guard_of(**backend), node.settings().serial.wait));
  return OpenedScheme(std::make_unique<serial::Service>(
      node.settings().serial,
      serial::Service::Stores{std::move(redis), std::move(context), std::move(listings)},
      node.timer()));
}

Checkups examine_serials(Node& node) {
  serial::CounterContext context = TRY(open_context(node));
  Checkup checkup{"serials on " + node.db()->name(), {}};
  const Result<Review> review = review_serials(node);
  if (!review) {
    checkup.findings.push_back({Finding::Level::failure, "serial", review.error().detail});
    return std::vector{checkup};
  }
  const std::vector<StoppedCounter> stopped = stopped_counters(*review, node.settings());
  for (const auto& [name, format] : node.settings().serial.formats) {
    Status standing = serial::SerialCounter(name, format, context)
                          .inspect(review->standing(), review->mark(guard::Kind::serial, name));
    const auto will_stop = std::ranges::find(stopped, name, &StoppedCounter::name);
    if (standing && will_stop != stopped.end() && review->origin().open)
      standing =
          Error{ErrorCode::store_behind, "serial {}: {}", in_quotes(name), will_stop->remedy};
    if (!standing) {
      checkup.findings.push_back({Finding::Level::failure, "serial", standing.error().detail});
    } else if (format.is_in_db) {
      checkup.findings.push_back(
          {Finding::Level::ok, "serial", in_quotes(name) + " shows no loss or change of format"});
    }
  }
  return checkup.findings.empty() ? std::vector<Checkup>() : std::vector{checkup};
}

Result<std::string> resume_serial(Node& node, const std::string& name,
                                  const std::optional<std::string>& last_issued) {
  const serial::Format& format = node.settings().serial.format_of(name);
  if (!format.is_in_db) {
    return bad_setting(
        R"(serial.formats has no {} with "store": "db"; give this command a node's settings)",
        in_quotes(name));
  }
  const std::optional<std::int64_t> serial = format.parse(trim(last_issued.value_or("")));
  if (last_issued && !serial) {
    return bad_setting("--after needs a serial of this format, such as {}",
                       format.to_text(format.period_at(unix_ms() / 1000) * format.radix() + 1));
  }
  serial::CounterContext context = TRY(open_context(node));
  OpenStore store = TRY(open_database_of_serials(node, /*may_create=*/true));
  const guard::Origin origin = TRY(record_origin(store));
  const std::int64_t last =
      TRY(serial::SerialCounter(name, format, context).resume(serial, origin));
  return last == 0 ? "" : format.to_text(last);
}

}  // namespace leafd
