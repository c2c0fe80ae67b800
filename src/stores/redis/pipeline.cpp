#include "stores/redis/pipeline.h"

#include "base/journal.h"
#include "base/log.h"
#include "base/text.h"

namespace leafd::redis {
namespace {

// The state file has three records: this header, `since` and `tick`.
constexpr const char* header = "leafd redis 1";
// `margin` in lua/history.lua must be longer than this interval.
constexpr Duration look_interval = 1s;
// The same limit as in lua/history.lua. Lua numbers are exact only up to a little above it.
constexpr std::int64_t time_limit = 9'000'000'000'000'000;

Result<LastSeenHistory> read_history(const std::filesystem::path& file) {
  constexpr const char* remedy =
      "delete it if Redis has lost no data in the current period of any serial";
  const journal::Records records = TRY(journal::read_after_header(file, header, 2, remedy));
  if (records.empty()) return LastSeenHistory();
  const LastSeenHistory seen{parse_integer(records[0]).value_or(-1),
                             parse_integer(records[1]).value_or(-1)};
  if (std::min(seen.since, seen.tick) >= 0 && std::max(seen.since, seen.tick) < time_limit)
    return seen;
  return journal::unusable(file, "it is damaged", remedy);
}

}  // namespace

Result<std::unique_ptr<Pipeline>> Pipeline::open(const RedisUrl& url,
                                                 const std::filesystem::path& state_dir) {
  const std::filesystem::path file =
      state_dir / fmt::format("redis-{}-{:08x}", url.database, checksum(url.prefix));
  const LastSeenHistory seen = TRY(read_history(file));
  return std::make_unique<Pipeline>(url, file, seen);
}

Pipeline::Pipeline(const RedisUrl& url, std::filesystem::path file, LastSeenHistory seen)
    : prefix_(url.prefix),
      file_(std::move(file)),
      session_(url, Use::serials_and_locks, seen),
      saved_(seen) {
  worker_.post_at(Clock::now(), [this] { look_at_history(); });
}

Pipeline::~Pipeline() {
  worker_.stop();
  save_history();
}

void Pipeline::submit(Call call, Completion<Reply> done) {
  if (calls_.empty()) worker_.post_at(Clock::now(), [this] { flush(); });
  calls_.push_back(std::move(call));
  completions_.push_back(std::move(done));
}

std::string Pipeline::key(std::string_view kind, std::string_view name) const {
  return fmt::format("{}{}:{}", prefix_, kind, name);
}

void Pipeline::flush() {
  const std::vector<Call> calls = std::exchange(calls_, {});
  const std::vector<Completion<Reply>> completions = std::exchange(completions_, {});
  const Time began = Clock::now();
  if (began < fail_fast_until_) {
    for (const Completion<Reply>& done : completions) done(health_.status().error());
    return;
  }
  std::vector<Result<Reply>> replies = session_.run_all(calls);
  health_.update(replies.back().status());
  // Calls that queued up during a timeout fail at once, instead of waiting for a second timeout.
  if (!replies.back()) fail_fast_until_ = Clock::now() + (Clock::now() - began) / 10;
  if (session_.seen().since != saved_.since) save_history();
  for (std::size_t i = 0; i < replies.size(); ++i) completions[i](std::move(replies[i]));
}

void Pipeline::look_at_history() {
  submit({"return {}", {}, {}}, [this](const Result<Reply>& /*reply*/) {
    save_history();
    worker_.post_at(Clock::now() + look_interval, [this] { look_at_history(); });
  });
}

// As with the marks, a failed write does not stop the node, which still has the history in memory.
void Pipeline::save_history() {
  const LastSeenHistory seen = session_.seen();
  if (seen.tick == saved_.tick) return;
  if (seen.since != saved_.since && saved_.tick != 0)
    logger().error(
        "Redis may have lost writes: locks may be free, and serials stop for their day, month or "
        "year");
  saved_ = seen;
  file_health_.update(
      journal::replace(file_, {header, std::to_string(seen.since), std::to_string(seen.tick)}));
}

}  // namespace leafd::redis
