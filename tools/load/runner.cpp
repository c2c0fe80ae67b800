#include "load/runner.h"

#include <fmt/core.h>

#include <boost/asio/signal_set.hpp>
#include <ctime>
#include <deque>

#include "base/asio.h"
#include "load/recorder.h"
#include "load/reply.h"

namespace leafd::load {
namespace {

// The seconds between checks for timeouts. A connection that got no reply also waits for the next
// tick before it sends again.
constexpr double tick = 0.1;
constexpr Duration connect_timeout = 30s;
constexpr double most_slices = 2000;
// leaf-load counts as overloaded if it uses this share of a core, or if a timer fires this many
// seconds late. Its own delays then distort the latencies.
constexpr double saturated_cpu_share = 0.9;
constexpr double late_timer = 0.02;

double cpu_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

// Sends the requests of one plan on schedule, all on the calling thread.
class Runner {
 public:
  Runner(const Plan& plan, const OnProgress& on_progress)
      : plan_(plan), on_progress_(on_progress) {}

  Status connect() {
    for (const Target& target : plan_.targets) {
      lanes_.push_back({.target = &target, .next_index = std::ssize(lanes_)});
    }
    for (std::size_t i = 0; i < static_cast<std::size_t>(plan_.connections); ++i) {
      Line& line = lines_.emplace_back();
      line.lane = &lanes_[i % lanes_.size()];
      const http::Peer& peer = line.lane->target->peer;
      // Start each connection at a different path, so that they do not all request the same tag.
      line.turn = i * line.lane->target->routes.size() / plan_.connections;
      line.request_end = peer.request_end();
      const auto on_answer = [this, &line](const http::Answer& answer) { finish(line, answer); };
      line.caller = TRY(http::Caller::connect(io_, peer, connect_timeout, on_answer));
      line.lane->idle.push_back(&line);
    }
    return {};
  }

  Results run() {
    began_ = Clock::now();
    signals_.add(SIGINT);
    signals_.add(SIGTERM);
    signals_.async_wait([this](const IoError&, int) { end_ = std::min(end_, now()); });
    next_tick(0);
    io_.run();

    // An overload during 1% of the run is enough to change p99.
    if (overloaded_seconds_ * 100 > recorder_.results().seconds) {
      recorder_.warn(fmt::format(
          "leaf-load itself was the bottleneck for {:.2f} s, short of CPU time. Give it a "
          "core of its own, or run several.",
          overloaded_seconds_));
    }
    if (resent_ > 0) {
      recorder_.warn(
          fmt::format("{} requests were sent again, because the server closed their connection "
                      "without a reply.",
                      resent_));
    }
    if (queued_ * 100 > recorder_.results().requests) {
      recorder_.warn(
          fmt::format("{} requests found every connection busy; that wait is in their "
                      "latency. If the server was not stalled, raise --connections.",
                      queued_));
    }
    Results results = recorder_.final_results();
    if (end_ < plan_.profile.duration) results.cut_short_at = end_;
    return results;
  }

 private:
  struct Line;

  // One server's share of the schedule, and its idle connections. The share is fixed, so that a
  // healthy server cannot hide a stalled one by taking over its requests.
  struct Lane {
    const Target* target = nullptr;
    std::int64_t next_index = 0;
    std::size_t unsent = 0;  // Requests that timed out before a connection was free.
    std::deque<Line*> idle{};
    double all_busy_at = -1;  // The last time that a request was due and no connection was idle.
  };

  // One connection, and its request in progress.
  struct Line {
    Lane* lane = nullptr;
    std::unique_ptr<http::Caller> caller;
    std::size_t turn = 0;     // Selects the next route.
    std::string request_end;  // The text that follows the path in every request.
    std::string request_text;
    Request request;  // It has no route unless it is in progress.
    LastIds last_ids;
  };

  double now() const { return std::chrono::duration<double>(Clock::now() - began_).count(); }
  Time time_at(double seconds) const {
    return began_ + std::chrono::ceil<Duration>(std::chrono::duration<double>(seconds));
  }

  // A request that cannot be sent on time keeps its due time, so a stall shows in the latency of
  // every request that it delayed. This avoids "coordinated omission".
  double next_due(const Lane& lane, double time) const {
    return plan_.profile.is_closed_loop() ? time : plan_.profile.arrival(lane.next_index);
  }

  void send_what_is_due() {
    const double time = now();
    double next = end_;
    for (Lane& lane : lanes_) next = std::min(next, send_what_is_due(lane, time));
    if (next == end_ || (awaited_ && *awaited_ <= next)) return;
    awaited_ = next;
    arrival_timer_.expires_at(time_at(next));
    arrival_timer_.async_wait([this](const IoError& error) {
      if (error) return;
      awaited_.reset();
      send_what_is_due();
    });
  }

  // Returns when the lane's next request is due, or `end_` if no timer is needed for it.
  double send_what_is_due(Lane& lane, double time) {
    for (double due = next_due(lane, time); due < end_; due = next_due(lane, time)) {
      if (due > time) return due;
      if (time - due > plan_.timeout) {
        recorder_.note_failure(next_request(lane, lane.unsent++, due), "timeout", time);
      } else if (lane.idle.empty()) {
        lane.all_busy_at = time;
        break;
      } else {
        if (due <= lane.all_busy_at && !plan_.profile.is_closed_loop()) ++queued_;
        send(*lane.idle.front(), due);
        lane.idle.pop_front();
      }
      lane.next_index += std::ssize(lanes_);
    }
    return end_;
  }

  Request next_request(const Lane& lane, std::size_t turn, double due) {
    const std::vector<Route>& routes = lane.target->routes;
    return {&routes[turn % routes.size()], ++numbered_, due};
  }

  void send(Line& line, double due) {
    line.request = next_request(*line.lane, line.turn++, due);
    const Route& route = *line.request.route;
    line.request_text.assign("GET ");
    if (route.expectation) line.request_text += route.target;
    if (!route.expectation) line.request_text += route.target_for(line.request.number);
    line.caller->send(line.request_text.append(line.request_end));
  }

  void finish(Line& line, const http::Answer& answer) {
    const Request request = std::exchange(line.request, {});
    if (answer.on_new_connection) line.last_ids.clear();
    if (answer.was_resent) ++resent_;
    if (answer.status == 200) {
      recorder_.note_reply(request, answer.body, line.last_ids, now());
    } else {
      recorder_.note_failure(request, cause_of(answer), now());
    }
    (answer.status != 0 ? line.lane->idle : resting_).push_back(&line);
    send_what_is_due();
  }

  void next_tick(double time) {
    for (Line* line : std::exchange(resting_, {})) line->lane->idle.push_back(line);
    send_what_is_due();
    bool is_over = time >= end_;
    for (Line& line : lines_) {
      if (line.request.route == nullptr) continue;
      is_over = false;
      if (time - line.request.due > plan_.timeout) line.caller->give_up();
    }
    if (is_over || time - recorder_.results().seconds >= plan_.profile.duration / most_slices) {
      const auto before = static_cast<int>(recorder_.results().seconds);
      recorder_.end_slice(time);
      if (static_cast<int>(time) > before) on_progress_(recorder_.results());
    }
    if (is_over) return io_.stop();

    tick_timer_.expires_at(time_at(time + tick));
    tick_timer_.async_wait([this, time, cpu = cpu_seconds()](const IoError&) {
      const double length = now() - time;
      if (cpu_seconds() - cpu > saturated_cpu_share * length) {
        overloaded_seconds_ += length;
      } else if (length - tick > late_timer) {
        overloaded_seconds_ += length - tick;
      }
      next_tick(time + length);
    });
  }

  const Plan& plan_;
  const OnProgress& on_progress_;
  Recorder recorder_{plan_};

  asio::io_context io_{1};
  asio::steady_timer arrival_timer_{io_};
  asio::steady_timer tick_timer_{io_};
  asio::signal_set signals_{io_};
  std::deque<Line> lines_;
  std::deque<Lane> lanes_;
  std::deque<Line*> resting_;  // Connections that got no reply, and wait for the next tick.

  Time began_;
  double end_ = plan_.profile.duration;
  std::optional<double> awaited_;  // When the arrival timer is set to fire.
  std::int64_t numbered_ = 0;
  std::int64_t resent_ = 0;
  std::int64_t queued_ = 0;
  double overloaded_seconds_ = 0;
};

}  // namespace

Result<Results> run(const Plan& plan, const OnProgress& on_progress) {
  Runner runner(plan, on_progress);
  TRY(runner.connect());
  return runner.run();
}

}  // namespace leafd::load
