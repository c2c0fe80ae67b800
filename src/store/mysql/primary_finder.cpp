#include "store/mysql/primary_finder.h"

#include <spdlog/spdlog.h>

#include "store/mysql/session.h"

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
    watchers_.emplace_back([this, host] { watch(host); });
  }
}

PrimaryFinder::~PrimaryFinder() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& watcher : watchers_) watcher.join();
}

Result<HostPort> PrimaryFinder::primary() {
  if (url_.hosts.size() == 1) return url_.hosts.front();
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return reporters_ == hosts_.size(); });
  // We stay with a primary while it is fit, so an old one that restarts writable is left alone.
  if (!chosen_) {
    const Result<std::size_t> choice = choose();
    if (!choice) return choice.error();
    last_chosen_ = chosen_ = *choice;
    spdlog::info("the primary is {}", to_string(url_.hosts[*chosen_]));
    publish_verdict();
  }
  return url_.hosts[*chosen_];
}

// The first that is fit, so that all nodes of a multi-primary cluster write to the same member.
Result<std::size_t> PrimaryFinder::choose() const {
  std::optional<std::size_t> first;
  Error none{ErrorCode::store_unavailable, "no host is a writable primary"};
  for (std::size_t host = 0; host < hosts_.size(); ++host) {
    const Result<ServerIdentity>& report = hosts_[host].report;
    if (!report) {
      if (report.failed_with(ErrorCode::misconfigured)) none.code = ErrorCode::misconfigured;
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
                   fmt::format("both {} and {} are writable, and are not one cluster; set "
                               "read_only on the one that is not the primary",
                               to_string(url_.hosts[*first]), to_string(url_.hosts[host]))};
    }
  }
  if (!first) return none;
  return *first;
}

void PrimaryFinder::watch(std::size_t host) {
  constexpr Duration interval = 250ms;
  Session session(on_host(url_, url_.hosts[host]));
  for (bool is_first = true;; is_first = false) {
    const Time asked = Clock::now();
    const Status fit = session.execute("DO 0");
    std::unique_lock lock(mutex_);
    note(host, fit ? Result(session.server()) : fit.error(), asked);
    publish_verdict();
    if (is_first && ++reporters_ == hosts_.size()) changed_.notify_all();
    if (changed_.wait_for(lock, interval, [&] { return stopping_; })) return;
  }
}

void PrimaryFinder::note(std::size_t host, Result<ServerIdentity> report, Time asked) {
  Host& own = hosts_[host];
  own.report = std::move(report);
  own.writable_since = own.report ? std::min(own.writable_since, Clock::now()) : never;
  if (own.report.failed_with(ErrorCode::not_primary)) {
    own.is_rival = false;
    // A primary that has stepped down is used by no node.
    for (Host& other : hosts_) other.is_rival = other.is_rival && last_chosen_ != host;
  }
  if (chosen_ != host) return;
  if (!own.report) return chosen_.reset();

  for (std::size_t other = 0; other < hosts_.size(); ++other) {
    // Only a question asked later shows an overlap: a promotion may have overtaken an earlier one.
    if (other == host || hosts_[other].writable_since > asked || are_one_cluster(host, other))
      continue;
    if (std::exchange(hosts_[other].is_rival, true)) continue;
    spdlog::error("{} is writable beside the primary {}; set read_only on it",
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

Result<std::shared_ptr<PrimaryFinder>> PrimaryFinders::of(const MysqlUrl& url) {
  std::shared_ptr<PrimaryFinder>& finder = finders_[describe(url)];
  if (finder) return finder;
  const std::filesystem::path path = state_dir_ / verdict_file_name(url);
  const Result<Verdict> earlier = url.hosts.size() > 1 ? read_verdict(path) : Verdict();
  if (!earlier) return earlier.error();
  finder = std::make_shared<PrimaryFinder>(
      url, *earlier, [path, access = access_](const Verdict& verdict) {
        if (access == Access::read) return;
        if (const Status written = write_verdict(path, verdict); !written)
          spdlog::error("{}; a restart forgets which host is the primary", written.error().detail);
      });
  return finder;
}

}  // namespace leafd::mysql
