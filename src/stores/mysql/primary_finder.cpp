#include "stores/mysql/primary_finder.h"

#include <algorithm>

#include "base/log.h"

namespace leafd::mysql {

PrimaryFinder::PrimaryFinder(MysqlUrl url, const Verdict& earlier,
                             std::function<void(const Verdict&)> on_change)
    : url_(std::move(url)),
      on_change_(std::move(on_change)),
      hosts_(url_.hosts.size()),
      published_(earlier) {
  if (url_.hosts.size() == 1) return;
  for (std::size_t host = 0; host < url_.hosts.size(); ++host) {
    const std::string name = to_string(url_.hosts[host]);
    hosts_[host].is_rival = earlier.rivals.contains(name);
    if (name == earlier.primary) last_chosen_ = host;
  }
  for (std::size_t host = 0; host < url_.hosts.size(); ++host) {
    const auto session = std::make_shared<Session>(on_host(url_, url_.hosts[host]));
    watchers_.emplace_back([this, host, session] { return ask_for_role(host, *session); })
        .run_by(Clock::now());
  }
}

PrimaryFinder::~PrimaryFinder() {
  for (Task& watcher : watchers_) watcher.cancel();
}

Result<HostPort> PrimaryFinder::primary() {
  if (url_.hosts.size() == 1) return url_.hosts.front();
  std::unique_lock lock(mutex_);
  reported_.wait(lock, [&] { return std::ranges::all_of(hosts_, &Host::has_reported); });
  // We stay with a primary for as long as it is usable, so a former primary that restarts as
  // writable is ignored.
  if (!chosen_) {
    const std::size_t choice = TRY(choose());
    last_chosen_ = chosen_ = choice;
    logger().info("the primary is {}", to_string(url_.hosts[*chosen_]));
    publish_verdict();
  }
  return url_.hosts[*chosen_];
}

// Picks the first usable host, so that all nodes write to the same member of a multi-primary
// cluster.
Result<std::size_t> PrimaryFinder::choose() const {
  std::optional<std::size_t> first;
  Error none{ErrorCode::store_unavailable, "no host is a writable primary"};
  for (std::size_t host = 0; host < hosts_.size(); ++host) {
    const Result<ServerIdentity>& report = hosts_[host].report;
    if (!report) {
      if (report.needs_operator()) none.code = report.error().code;
      none.detail += ". " + report.error().detail;
    } else if (hosts_[host].is_rival) {
      none.detail += fmt::format(
          ". {} was writable beside the primary; if it is the primary now, turn its read_only on "
          "for a second",
          to_string(url_.hosts[host]));
    } else if (!first) {
      first = host;
    } else if (!are_one_cluster(*first, host)) {
      return Error{ErrorCode::store_unavailable,
                   "both {} and {} are writable, and are not one cluster; set "
                   "read_only on the one that is not the primary",
                   to_string(url_.hosts[*first]), to_string(url_.hosts[host])};
    }
  }
  if (!first) return none;
  return *first;
}

Time PrimaryFinder::ask_for_role(std::size_t host, Session& session) {
  const Time asked = Clock::now();
  const Status fit = session.execute("DO 0");
  const std::lock_guard lock(mutex_);
  note(host, fit ? Result(session.server()) : fit.error(), asked);
  publish_verdict();
  hosts_[host].has_reported = true;
  reported_.notify_all();
  return Clock::now() + 250ms;
}

void PrimaryFinder::note(std::size_t host, Result<ServerIdentity> report, Time asked) {
  Host& own = hosts_[host];
  own.report = std::move(report);
  own.writable_since = own.report ? std::min(own.writable_since, Clock::now()) : never;
  if (own.report.failed_with(ErrorCode::not_primary)) {
    own.is_rival = false;
    // If the primary has stepped down, no node writes to it, so it is safe to move to a rival.
    for (Host& other : hosts_) other.is_rival = other.is_rival && last_chosen_ != host;
  }
  if (chosen_ != host) return;
  if (!own.report) return chosen_.reset();

  for (std::size_t other = 0; other < hosts_.size(); ++other) {
    // The other host is a rival only if it was already writable when this poll of the primary
    // began. Otherwise it may have been promoted while the primary's answer was on its way.
    if (other == host || hosts_[other].writable_since > asked || are_one_cluster(host, other))
      continue;
    if (std::exchange(hosts_[other].is_rival, true)) continue;
    logger().error("{} is writable beside the primary {}; set read_only on it",
                   to_string(url_.hosts[other]), to_string(url_.hosts[host]));
  }
}

bool PrimaryFinder::are_one_cluster(std::size_t first, std::size_t second) const {
  return hosts_[first].report->is_cluster &&
         hosts_[first].report->origin == hosts_[second].report->origin;
}

void PrimaryFinder::publish_verdict() {
  Verdict verdict{.primary = last_chosen_ ? to_string(url_.hosts[*last_chosen_]) : ""};
  for (std::size_t host = 0; host < hosts_.size(); ++host) {
    if (hosts_[host].is_rival) verdict.rivals.insert(to_string(url_.hosts[host]));
  }
  if (std::exchange(published_, verdict) != verdict && on_change_) on_change_(verdict);
}

}  // namespace leafd::mysql
