#include "store/redis/pipeline.h"

#include <spdlog/spdlog.h>

#include "base/journal.h"
#include "base/text.h"

namespace leafd::redis {
namespace {

// The records are this header, `since` and `tick`.
constexpr const char* header = "leafd redis 1";
// The margin in lua/history.lua covers this.
constexpr Duration look_interval = 1s;
// As in lua/history.lua, whose numbers are exact only below this.
constexpr std::int64_t time_limit = 9'000'000'000'000'000;

Result<Sighting> read_sighting(const std::filesystem::path& file) {
  const Result<journal::Records> records = journal::read(file);
  if (records && records->empty()) return Sighting();
  if (records && records->size() == 3 && records->front() == header) {
    const Sighting seen{parse_integer(records->at(1)).value_or(-1),
                        parse_integer(records->at(2)).value_or(-1)};
    if (std::min(seen.since, seen.tick) >= 0 && std::max(seen.since, seen.tick) < time_limit)
      return seen;
  }
  return Error{
      ErrorCode::misconfigured,
      fmt::format("cannot use the state file {}: {}; delete it if Redis has lost no data today",
                  in_quotes(file.string()),
                  records ? "its format is unknown" : records.error().detail)};
}

}  // namespace

Result<std::unique_ptr<Pipeline>> Pipeline::open(const RedisUrl& url,
                                                 const std::filesystem::path& state_dir,
                                                 Worker& worker) {
  const std::filesystem::path file =
      state_dir / fmt::format("redis-{}-{:08x}", url.database, checksum(url.prefix));
  const Result<Sighting> seen = read_sighting(file);
  if (!seen) return seen.error();
  return std::make_unique<Pipeline>(url, file, *seen, worker);
}

Pipeline::Pipeline(const RedisUrl& url, std::filesystem::path file, Sighting seen, Worker& worker)
    : prefix_(url.prefix),
      file_(std::move(file)),
      worker_(worker),
      session_(url, Use::serials_and_locks, seen),
      saved_(seen) {
  worker_.post_at(Clock::now(), [this] { keep_looking(); });
}

void Pipeline::submit(Call call, Completion<Reply> done) {
  if (calls_.empty()) worker_.post_at(Clock::now(), [this] { flush(); });
  calls_.push_back(std::move(call));
  completions_.push_back(std::move(done));
}

std::string Pipeline::key(std::string_view kind, std::string_view name) const {
  return fmt::format("{}{}:{}", prefix_, kind, name);
}

Status Pipeline::health() const {
  const std::lock_guard lock(mutex_);
  return health_;
}

void Pipeline::flush() {
  const std::vector<Call> calls = std::exchange(calls_, {});
  const std::vector<Completion<Reply>> completions = std::exchange(completions_, {});
  const Time began = Clock::now();
  if (began < resting_until_) {
    for (const Completion<Reply>& done : completions) done(health().error());
    return;
  }
  std::vector<Result<Reply>> replies = session_.run_all(calls);
  note_health(replies.back() ? Status() : replies.back().error());
  // Those that queued up behind a timeout fail with it, and do not wait for another.
  if (!replies.back()) resting_until_ = Clock::now() + (Clock::now() - began) / 10;
  if (session_.seen().since != saved_.since) save();
  for (std::size_t i = 0; i < replies.size(); ++i) completions[i](std::move(replies[i]));
}

void Pipeline::keep_looking() {
  submit({"return {}", {}, {}}, [this](const Result<Reply>& /*reply*/) {
    save();
    worker_.post_at(Clock::now() + look_interval, [this] { keep_looking(); });
  });
}

void Pipeline::note_health(const Status& health) {
  const std::lock_guard lock(mutex_);
  if (health_ && !health) spdlog::warn("serials and locks are down: {}", health.error().detail);
  if (!health_ && health) spdlog::info("serials and locks are up again");
  health_ = health;
}

// As with the marks, a full disk is no reason to stop: the sighting still holds in memory.
void Pipeline::save() {
  const Sighting seen = session_.seen();
  if (seen.tick == saved_.tick) return;
  if (seen.since != saved_.since && saved_.tick != 0)
    spdlog::error(
        "Redis may have lost writes: locks may be free, and daily serials stop for today");
  saved_ = seen;
  const Status written =
      journal::replace(file_, {header, std::to_string(seen.since), std::to_string(seen.tick)});
  if (std::exchange(can_save_, static_cast<bool>(written)) && !written)
    spdlog::error("{}", written.error().detail);
}

}  // namespace leafd::redis
