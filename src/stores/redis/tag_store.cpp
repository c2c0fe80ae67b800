#include <span>

#include "base/text.h"
#include "embedded.h"
#include "sources/clock_floor.h"
#include "stores/redis/backend.h"
#include "stores/redis/stamps.h"

namespace leafd::redis {
namespace {

constexpr std::size_t fields_per_row = 10;

std::string to_field(std::optional<std::int64_t> option) {
  return option ? std::to_string(*option) : "";
}

using Arguments = std::vector<std::string>;

Arguments to_arguments(const Claim& claim) {
  Arguments arguments{"reserve",
                      claim.tag,
                      std::string(cut(to_text(claim.stamp), ' ').second),
                      counter_before(claim.lowest),
                      counter_before(int64_max - claim.count),
                      std::to_string(claim.count),
                      std::to_string(floor_epoch_us)};
  if (claim.clock_limit) arguments.push_back(std::to_string(*claim.clock_limit));
  return arguments;
}

Result<std::optional<Range>> to_range(const Reply& reply) {
  if (reply.empty()) return {};
  return std::optional(Range{std::stoll(reply.at(0)) + 1, std::stoll(reply.at(1))});
}

// Reserves ranges from counters in Redis, by running the actions of lua/tags.lua.
class RedisStore final : public TagStore {
 public:
  RedisStore(const RedisUrl& url, std::int64_t default_step, bool keeps_stamps)
      : url_(url), default_step_(default_step), session_(url, Use::counters) {
    for (const char* column :
         {"key", "step", "max_step", "strict_order", "id_limit", "clock_floor", "safety_gap"})
      columns_.push_back(url.prefix + "tag:" + column);
    if (keeps_stamps)
      columns_.insert(columns_.end(), {stamps_key(url), guard_key(url, Use::counters, "origin")});
  }

  Result<TagReading> list() override {
    std::map<std::string, TagRow> found;  // A scan may return a tag twice.
    std::string cursor = "0";
    std::optional<guard::Answer> first;
    do {
      const Reply reply = TRY(run({"list", cursor}));
      if (!first) first = view_.answer;
      if (first != view_.answer) return guard::store_has_changed();
      cursor = reply.at(0);
      for (std::size_t at = 1; at < reply.size(); at += fields_per_row)
        found.try_emplace(reply.at(at), to_row(std::span(reply).subspan(at)));
    } while (cursor != "0");
    TagReading reading{{}, view_};
    for (auto& [name, row] : found) reading.rows.push_back(std::move(row));
    return reading;
  }

  Result<TagReading> find(std::span<const std::string> tags) override {
    Arguments arguments{"find"};
    arguments.insert(arguments.end(), tags.begin(), tags.end());
    const Reply reply = TRY(run(std::move(arguments)));
    TagReading reading{{}, view_};
    for (std::size_t at = 0; at < reply.size(); at += fields_per_row)
      reading.rows.push_back(to_row(std::span(reply).subspan(at)));
    return reading;
  }

  Result<Reserved> reserve(std::span<const Claim> claims) override {
    const std::vector<Reply> replies = TRY(run_all(mapped(claims, to_arguments)));
    return Reserved{mapped(replies, to_range), view_};
  }

  Result<std::vector<Status>> lift(std::span<const Lift> lifts) override {
    std::vector<Arguments> actions;
    for (const Lift& lift : lifts) {
      actions.push_back({"lift", lift.tag, counter_before(lift.to)});
      if (lift.stamp) actions.back().push_back(to_text(*lift.stamp));
    }
    TRY(run_all(actions));
    return std::vector<Status>(lifts.size());
  }

  Status add(const TagRow& row) override {
    return change(
        {"add", row.name, own_key(row.name), std::to_string(row.step), counter_before(row.max_id)});
  }

  Status adopt(const TagRow& row, const std::string& key) override {
    return change({"add", row.name, key, std::to_string(row.step)});
  }

  Status set_step(const std::string& tag, std::int64_t step) override {
    // The numbers here and in set_options() are indexes into KEYS in lua/tags.lua.
    return change({"set", tag, "3", std::to_string(step)});
  }

  Status set_options(const std::string& tag, const TagOptions& options) override {
    return change({"set", tag, "4", to_field(options.max_step), "5", to_field(options.strict_order),
                   "6", to_field(options.id_limit), "7", to_field(options.clock_floor), "8",
                   to_field(options.safety_gap)});
  }

  std::vector<Finding> examine() override { return redis::examine(url_, Use::counters); }

 private:
  // Runs all actions in one round trip, so Redis syncs once. If any fails, returns the first error.
  Result<std::vector<Reply>> run_all(const std::vector<Arguments>& actions) {
    static const std::string script = with_stamps(embedded::tags_lua);
    const auto calls = mapped(actions, [&](const Arguments& own) {
      return Call{script, columns_, own};
    });
    std::vector<Reply> replies;
    for (const Result<Reply>& reply : session_.run_all(calls)) {
      if (!reply) return reply.error();
      // If a break has come between two actions, neither phase holds for all of them.
      std::int64_t phase = parse_integer(reply->at(1)).value_or(0);
      if (!replies.empty() && phase != view_.answer.phase) phase = 0;
      view_.answer = {
          .server = session_.seen().since, .connection = session_.connections(), .phase = phase};
      view_.unix_us = parse_integer(reply->at(0));
      replies.emplace_back(reply->begin() + 2, reply->end());
    }
    return replies;
  }

  Result<Reply> run(Arguments arguments) { return TRY(run_all({std::move(arguments)})).front(); }

  Status change(Arguments arguments) {
    const Reply reply = TRY(run(std::move(arguments)));
    if (reply.empty()) return {};
    return Error{ErrorCode::bad_tag_row,
                 "the counter's key must hold a whole number, and have no expiry"};
  }

  TagRow to_row(std::span<const std::string> fields) const {
    const std::int64_t counter = parse_integer(fields[1]).value_or(-1);
    return {.name = fields[0],
            .max_id = counter < 0 ? -1 : std::min(counter, int64_max - 1) + 1,
            .step = fields[2].empty() ? default_step_ : parse_integer(fields[2]).value_or(-1),
            .options = to_options(fields.subspan(3)),
            .stamp = to_stamp(fields[8]),
            .is_adopted = fields[9] != own_key(fields[0])};
  }

  std::string own_key(const std::string& tag) const { return url_.prefix + "counter:" + tag; }

  const RedisUrl url_;
  const std::int64_t default_step_;
  std::vector<std::string> columns_;
  Session session_;
  StoreView view_;  // Describes the last answer.
};

}  // namespace

TagStoreFactory tag_stores(const RedisUrl& url, std::int64_t default_step, bool keeps_stamps) {
  return [=] { return std::make_shared<RedisStore>(url, default_step, keeps_stamps); };
}

}  // namespace leafd::redis
