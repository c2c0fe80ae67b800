#include "load/runner.h"

#include <fmt/core.h>

#include <boost/asio/signal_set.hpp>
#include <ctime>
#include <deque>

#include "base/asio.h"
#include "load/caller.h"
#include "load/recorder.h"

namespace leafd::load {
namespace {

// Also the pause of a connection that could not reach its server.
constexpr double shortest_slice = 0.1;
constexpr double most_slices = 2000;
// With this much of a core in use, or a timer this late, our own delays are in the latencies.
constexpr double saturated_cpu_share = 0.9;
constexpr double late_timer = 0.02;

double cpu_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

class Runner {
 public:
  Runner(const Plan& plan, const OnProgress& on_progress)
      : plan_(plan), on_progress_(on_progress) {}

  Status connect() {
    for (std::size_t i = 0; i < static_cast<std::size_t>(plan_.connections); ++i) {
      Line& line = lines_.emplace_back();
      line.target = &plan_.targets[i % plan_.targets.size()];
      const HostPort& address = line.target->address;
      // Spread out, so that the connections do not all ask for one tag at a time.
      line.turn = i * line.target->paths.size() / plan_.connections;
      line.request_end = fmt::format("{} HTTP/1.1\r\nHost: {}\r\n\r\n",
                                     plan_.count > 1 ? fmt::format("?count={}", plan_.count) : "",
                                     to_string(address));
      try {
        line.caller = Caller::connect(
            io_, Tcp::resolver(io_).resolve(address.host, std::to_string(address.port)),
            [this, &line](const Answer& answer) { finish(line, answer); });
      } catch (const boost::system::system_error& failure) {
        return Error{
            ErrorCode::misconfigured,
            fmt::format("cannot connect to {}: {}", to_string(address), failure.code().message())};
      }
      idle_.push_back(&line);
    }
    return {};
  }

  Results run() {
    began_ = Clock::now();
    signals_.async_wait([this](const IoError&, int) { end_ = std::min(end_, now()); });
    await_slice_end();
    send_what_is_due();
    io_.run();

    if (overloaded_slices_ * 10 >= std::ssize(recorder_.results().timeline)) {
      recorder_.warn(
          "leaf-load itself was the bottleneck: it ran short of CPU time. Give it a "
          "core of its own, or run several.");
    }
    if (queued_ * 100 > recorder_.results().requests) {
      recorder_.warn(
          fmt::format("{} requests found every connection busy; that wait is in their "
                      "latency. If the server was not stalled, raise --connections.",
                      queued_));
    }
    return recorder_.results();
  }

 private:
  // One connection and its request under way.
  struct Line {
    const Target* target = nullptr;
    std::unique_ptr<Caller> caller;
    std::size_t turn = 0;
    std::string request_end;
    std::string request;
    const std::string* path = nullptr;  // Set while it is busy.
    double due = 0;
    LastIds last_ids;
  };

  double now() const { return std::chrono::duration<double>(Clock::now() - began_).count(); }
  Time time_at(double seconds) const {
    return began_ + std::chrono::ceil<Duration>(std::chrono::duration<double>(seconds));
  }

  // The schedule never slips: a request that cannot be sent yet keeps its time, and so a stall
  // shows in the latency of every request that it held up.
  double next_due(double time) const {
    return plan_.profile.is_closed_loop() ? time : plan_.profile.arrival(next_index_);
  }

  void send_what_is_due() {
    const double time = now();
    for (double due = next_due(time); due < end_; due = next_due(time)) {
      if (due > time) return await_arrival(due);
      if (time - due > plan_.timeout) {
        recorder_.note_failure("timeout");
      } else if (idle_.empty()) {
        all_busy_at_ = time;
        return;
      } else {
        if (due <= all_busy_at_ && !plan_.profile.is_closed_loop()) ++queued_;
        send(*idle_.front(), due);
        idle_.pop_front();
      }
      ++next_index_;
    }
  }

  void await_arrival(double due) {
    if (std::exchange(awaits_arrival_, true)) return;
    arrival_timer_.expires_at(time_at(due));
    arrival_timer_.async_wait([this](const IoError&) {
      awaits_arrival_ = false;
      send_what_is_due();
    });
  }

  static void send(Line& line, double due) {
    line.due = due;
    line.path = &line.target->paths[line.turn++ % line.target->paths.size()];
    line.request.assign("GET ").append(*line.path).append(line.request_end);
    line.caller->send(line.request);
  }

  void finish(Line& line, const Answer& answer) {
    const std::string& path = *std::exchange(line.path, nullptr);
    if (answer.on_new_connection) line.last_ids.clear();
    if (answer.failure.empty()) {
      recorder_.note_reply(path, answer.body, line.last_ids, line.due, now());
    } else {
      recorder_.note_failure(answer.failure);
    }
    (answer.failure.empty() || answer.failure.starts_with("HTTP") ? idle_ : resting_)
        .push_back(&line);
    send_what_is_due();
  }

  void await_slice_end() {
    const double due = now() + std::max(shortest_slice, plan_.profile.duration / most_slices);
    slice_timer_.expires_at(time_at(due));
    slice_timer_.async_wait([this, due, cpu = cpu_seconds()](const IoError&) {
      const double time = now();
      const double began = recorder_.results().seconds;
      if (cpu_seconds() - cpu > saturated_cpu_share * (time - began) || time - due > late_timer) {
        ++overloaded_slices_;
      }
      recorder_.end_slice(time);
      if (static_cast<int>(time) > static_cast<int>(began)) on_progress_(recorder_.results());
      next_slice(time);
    });
  }

  void next_slice(double time) {
    idle_.insert(idle_.end(), resting_.begin(), resting_.end());
    resting_.clear();
    send_what_is_due();
    if (time >= end_ && idle_.size() == lines_.size()) return io_.stop();
    for (Line& line : lines_) {
      if (line.path != nullptr && time - line.due > plan_.timeout) line.caller->give_up();
    }
    await_slice_end();
  }

  const Plan& plan_;
  const OnProgress& on_progress_;
  Recorder recorder_{plan_};

  asio::io_context io_{1};
  asio::steady_timer arrival_timer_{io_};
  asio::steady_timer slice_timer_{io_};
  asio::signal_set signals_{io_, SIGINT, SIGTERM};
  std::deque<Line> lines_;
  std::deque<Line*> idle_;
  std::deque<Line*> resting_;

  Time began_;
  double end_ = plan_.profile.duration;
  std::int64_t next_index_ = 0;
  bool awaits_arrival_ = false;
  double all_busy_at_ = -1;
  std::int64_t queued_ = 0;
  std::int64_t overloaded_slices_ = 0;
};

}  // namespace

Result<Results> run(const Plan& plan, const OnProgress& on_progress) {
  Runner runner(plan, on_progress);
  if (Status connected = runner.connect(); !connected) return connected.error();
  return runner.run();
}

}  // namespace leafd::load
