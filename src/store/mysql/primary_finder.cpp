#include "store/mysql/primary_finder.h"

#include <spdlog/spdlog.h>

#include "base/clock.h"
#include "store/mysql/session.h"

namespace leafd::mysql {

PrimaryFinder::PrimaryFinder(MysqlUrl url) : url_(std::move(url)), reports_(url_.hosts.size()) {
  if (url_.hosts.size() == 1) return;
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
  changed_.wait(lock, [&] { return reporters_ == reports_.size(); });
  // We stay with a primary while it is fit, so an old one that restarts writable is left alone.
  if (!chosen_) {
    const Result<std::size_t> choice = choose();
    if (!choice) return choice.error();
    chosen_ = *choice;
    spdlog::info("the primary is {}", to_string(url_.hosts[*chosen_]));
  }
  return url_.hosts[*chosen_];
}

// The first that is fit, so that all nodes of a multi-primary cluster write to the same member.
Result<std::size_t> PrimaryFinder::choose() const {
  std::optional<std::size_t> first;
  Error none{ErrorCode::store_unavailable, "no host is a writable primary"};
  for (std::size_t host = 0; host < reports_.size(); ++host) {
    const Result<Writable>& report = reports_[host];
    if (!report) {
      if (report.failed_with(ErrorCode::misconfigured)) none.code = ErrorCode::misconfigured;
      none.detail += ". " + report.error().detail;
    } else if (!first) {
      first = host;
    } else if (!report->is_cluster || report->origin != reports_[*first]->origin) {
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
    const Status fit = session.execute("DO 0");
    std::unique_lock lock(mutex_);
    reports_[host] = fit ? Result(Writable{session.is_cluster(), session.origin()}) : fit.error();
    if (!fit && chosen_ == host) chosen_.reset();
    if (is_first && ++reporters_ == reports_.size()) changed_.notify_all();
    if (changed_.wait_for(lock, interval, [&] { return stopping_; })) return;
  }
}

}  // namespace leafd::mysql
