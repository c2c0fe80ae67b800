#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <cmath>

#include "api/status.h"
#include "embedded.h"

namespace leafd::api {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;

// Builds the text of /metrics. Each value is added to the family that was started last.
class Exposition {
 public:
  // Following Prometheus's convention, a name that ends in _total makes the family a counter.
  Exposition& family(const std::string& name, const std::string& help) {
    families_.push_back({"leafd_" + name,
                         help,
                         name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge,
                         {}});
    return *this;
  }

  template <typename Number>
  Exposition& value(Number value, std::vector<ClientMetric::Label> labels = {}) {
    ClientMetric& metric = families_.back().metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
    return *this;
  }

  void histogram(const Latencies& latencies) {
    families_.back().type = MetricType::Histogram;
    ClientMetric::Histogram& histogram = families_.back().metric.emplace_back().histogram;
    histogram.sample_sum = in_seconds(latencies.sum);
    for (std::size_t i = 0; i < latencies.counts.size(); ++i) {
      histogram.sample_count += latencies.counts.at(i);
      histogram.bucket.push_back({histogram.sample_count, i < Latencies::bounds.size()
                                                              ? in_seconds(Latencies::bounds.at(i))
                                                              : HUGE_VAL});
    }
  }

  std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

void expose_node(const PageRequest& request, Exposition& out) {
  out.family("build_info", "Always 1.").value(1, {{"version", std::string(embedded::version)}});
  out.family("replies_total", "HTTP replies.");
  for (const auto& [status, count] : request.server.replies_by_status())
    out.value(count, {{"status", std::to_string(status)}});
  out.family("connections", "Open HTTP connections.").value(request.server.connection_count());
  out.family("tls_certificate_expiry_timestamp_seconds", "When the node's certificate expires.");
  if (const http::TlsPointer tls = request.server.tls().get()) out.value(tls->expiry());

  out.family("ids_issued_total", "IDs handed out, and locks granted.");
  for (const auto& [kind, scheme, is_on] : request.node.schemes()) {
    const SchemeStatus status = scheme->status();
    if (kind.has_metrics_when_off || !status.health.failed_with(ErrorCode::disabled))
      out.value(status.issued, {{"scheme", std::string(kind.name)}});
  }
  out.family("token_ids_issued_total", "IDs handed out, by the name of the caller's token.");
  for (const auto& [name, issued] : request.access.issued_by_name()) {
    if (!request.token.rights.tags || name == request.token.name)
      out.value(issued, {{"token", name}});
  }

  SegmentState& segments = request.node.segments();
  const CacheStatus cache = segments.cache().totals();
  out.family("store_up", "Whether the store answered the last listing.").value(cache.store ? 1 : 0);
  out.family("tags", "Tags in the store.").value(cache.tags);
  out.family("waits_total", "Requests that had to wait for a refill.").value(cache.waits);
  out.family("waiting_requests", "Requests that are waiting for a refill.").value(cache.waiting);
  out.family("reservation_seconds", "How long successful refills took.")
      .histogram(cache.reservations);
  out.family("reservation_failures_total", "Refills that failed.").value(cache.failed_reservations);
  out.family("guard_events_total", "Times that a tag was lifted or refused after a loss.")
      .value(segments.guard_events.rewinds.load(), {{"kind", "rewind"}})
      .value(segments.guard_events.failovers.load(), {{"kind", "failover"}})
      .value(segments.guard_events.refusals.load(), {{"kind", "refusal"}});
}

void expose_schemes(const Node& node, Exposition& out) {
  std::vector<std::pair<std::string, SchemeStatus>> schemes;
  for (const SchemeEntry& entry : node.schemes())
    schemes.emplace_back(entry.kind.name, entry.scheme->status());
  const auto each = [&](const char* family, const char* help, auto figure) {
    out.family(family, help);
    for (const auto& [name, status] : schemes) out.value(figure(status), {{"scheme", name}});
  };
  std::erase_if(schemes, [](const auto& scheme) { return !scheme.second.is_shown; });
  each("scheme_up", "Whether the scheme can issue now.",
       [](auto& scheme) { return scheme.health ? 1 : 0; });
  std::erase_if(schemes, [](const auto& scheme) { return !scheme.second.lease; });
  each("worker_id", "The leased worker id, or -1.",
       [](auto& scheme) { return scheme.lease->worker.value_or(-1); });
  each("lease_left_seconds", "How long the lease would last without the registry.",
       [](auto& scheme) { return in_seconds(scheme.lease->left); });
  each("clock_offset_seconds", "This node's clock minus the registry's.",
       [](auto& scheme) { return in_seconds(scheme.lease->clock_offset_ms * 1ms); });
}

void expose_problems(const PageRequest& request, Exposition& out) {
  const auto expose_counts = [&](const Problems::Counts& counts) {
    for (const auto& [key, count] : counts)
      out.value(count, {{"scheme", std::string(key.first)}, {"code", std::string(key.second)}});
  };
  out.family("refusals_total", "Requests to a scheme that were refused.");
  expose_counts(request.problems.counts());

  out.family("stopped",
             "1 while a counter waits for an operator to run `leafd recover`, or for a serial "
             "`leafd serial resume`.");
  // One series is always given, so that the alert fires.
  const std::int64_t most_series =
      std::max<std::int64_t>(request.node.settings().max_tags_in_metrics, 1);
  Problems::Counts counts;
  for (const Problem& problem : visible_problems(request)) {
    if (problem.is_cleared) continue;
    const std::int64_t count = ++counts[{problem.scheme, public_name(problem.error.code)}];
    // A counter that has been recovered is still a problem until it serves, but it is not stopped.
    if (problem.error.code == ErrorCode::store_behind && problem.is_standing &&
        count <= most_series)
      out.value(1, {{"scheme", std::string(problem.scheme)}, {"name", problem.name}});
  }
  out.family("problems", "The problems that /api/status lists.");
  expose_counts(counts);

  std::map<std::string_view, int> nodes{
      {"running", 0}, {"silent", 0}, {"stopped", 0}, {"unknown", 0}};
  for (const FleetMember& member : fleet_of(request.node)) ++nodes[member.state];
  out.family("nodes", "The nodes that have heartbeats in the store.");
  for (const auto& [state, count] : nodes) out.value(count, {{"state", std::string(state)}});
}

void expose_supplies(const PageRequest& request, Exposition& out) {
  const std::vector<CounterRow> rows = visible_counters(request);
  const auto each = [&](const char* family, const char* help, auto figure) {
    out.family(family, help);
    for (const auto& [scheme, name, status] : rows) {
      if (status.supply)
        out.value(figure(*status.supply), {{"scheme", std::string(scheme)}, {"name", name}});
    }
  };
  each("counter_left", "The codes, or the serials of this period, that are left.",
       [](const Supply& supply) { return supply.left; });
  each("counter_size", "How many codes there are, or serials in a period.",
       [](const Supply& supply) { return supply.total; });
}

void expose_tags(const PageRequest& request, Exposition& out) {
  std::vector<TagStatus> shown;
  std::int64_t left_out = 0;
  request.node.segments().cache().for_each_tag([&](const std::string& name, const CachedTag& tag) {
    if (!tag.is_used() || !request.token.rights.may_see(name)) return;
    const bool has_room = std::ssize(shown) < request.node.settings().max_tags_in_metrics;
    if (has_room) shown.push_back(tag.status(name));
    left_out += has_room ? 0 : 1;
  });
  out.family("tags_without_series", "Used tags beyond metrics.max_tags.").value(left_out);

  const auto each = [&](const char* name, const char* help,
                        std::int64_t (*figure)(const TagStatus&)) {
    out.family(name, help);
    for (const TagStatus& tag : shown) out.value(figure(tag), {{"tag", tag.row.name}});
  };
  each("tag_ids_issued_total", "IDs handed out.", [](auto& tag) { return tag.counts.issued; });
  each("tag_waits_total", "Requests that had to wait.", [](auto& tag) { return tag.counts.waits; });
  each("tag_errors_total", "Requests that got no IDs.",
       [](auto& tag) { return tag.counts.errors; });
  each("tag_buffered_ids", "IDs in memory.", [](auto& tag) { return tag.buffered; });
  each("tag_range_size", "IDs in the last reservation.", [](auto& tag) { return tag.range_size; });
  each("tag_headroom_ids", "Unreserved IDs up to id_limit.",
       [](auto& tag) { return tag.headroom; });
}

}  // namespace

Result<std::string> render_metrics(const PageRequest& request) {
  Exposition out;
  expose_node(request, out);
  expose_schemes(request.node, out);
  expose_problems(request, out);
  expose_supplies(request, out);
  expose_tags(request, out);
  return out.text();
}

}  // namespace leafd::api
