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
  serial::CounterContext context;
  // A node that guards the database can take formats from it at any time.
  if (!settings.segment.marks_only) context.guard = node.guard_of(*node.db());
  if (!settings.serial.uses_db() && !node.redis() && context.guard == nullptr)
    return serial::serials_off();
  context.state = TRY(node.state());
  context.database = node.db()->name();
  if (node.redis()) context.is_on_redis = serial_finder(*node.redis());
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
  if (node.settings().serial.uses_db()) {
    logger().info("serials with \"store\": \"db\" come from {}{}", node.db()->name(),
                  node.db()->is_local() ? ", which is for one node only" : "");
  }
  serial::TablesPointer listings = TRY(node.db()->open_serial_tables());
  serial::StorePointer redis;
  if (const Result<BackendPointer>& backend = node.redis())
    redis = TRY((*backend)->open_serials(node.guard_of(**backend), node.settings().serial.wait));
  return OpenedScheme(std::make_unique<serial::Service>(node.settings().serial, std::move(redis),
                                                        std::move(context), std::move(listings),
                                                        node.timer()));
}

Result<Change> prepare_serials(Node& node, Scheme* scheme, const Settings& fresh) {
  const serial::Formats& formats = fresh.serial.formats;
  const auto guards = [&](const Result<BackendPointer>& backend, bool needs_serials) {
    return backend && std::ranges::any_of(node.guarded(), [&](const GuardedBackend& store) {
             return store.backend == *backend && (store.has_serials || !needs_serials);
           });
  };
  const bool is_guarding = !node.settings().segment.marks_only;
  for (const auto& [name, format] : formats) {
    const bool lacks_guard = format.is_in_db ? !is_guarding || !guards(node.db(), false)
                                             : is_guarding && node.redis() &&
                                                   format.period != serial::Period::second &&
                                                   !guards(node.redis(), true);
    if (lacks_guard)
      return bad_setting(
          "serial {} needs a restart, because this node does not guard its store yet",
          in_quotes(name));
  }
  auto* const service = dynamic_cast<serial::Service*>(scheme);
  if (service == nullptr) return Change([] {});
  TRY(service->check_formats(formats));
  return Change([service, formats] { service->set_formats(formats); });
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

Result<std::vector<serial::SeriesLine>> series_of(Node& node, const std::string& name) {
  const serial::Format& format = node.settings().serial.format_of(name);
  if (!format.is_in_db) return {};
  serial::CounterContext context = TRY(open_context(node));
  return serial::SerialCounter(name, format, context).describe();
}

Result<std::string> resume_serial(Node& node, const std::string& name,
                                  const serial::Resumption& told) {
  const serial::Format& format = node.settings().serial.format_of(name);
  if (!format.is_in_db) {
    return bad_setting(
        R"(serial.formats has no {} with "store": "db"; give this command a node's settings)",
        in_quotes(name));
  }
  serial::CounterContext context = TRY(open_context(node));
  OpenStore store = TRY(open_database_of_serials(node, /*may_create=*/true));
  const guard::Origin origin = TRY(record_origin(store));
  return serial::SerialCounter(name, format, context).resume(told, origin);
}

}  // namespace leafd
