#include <fmt/core.h>

#include <span>

#include "base/text.h"
#include "store/redis/stores.h"

namespace leafd::redis {
namespace {

constexpr std::string_view tags_script =
#include "embedded/tags.lua.inc"
    ;

constexpr std::size_t fields_per_row = 6;

template <typename T>
std::optional<T> to_option(const std::string& text) {
  if (text.empty()) return std::nullopt;
  return static_cast<T>(parse_integer(text).value_or(-1));
}

std::string to_field(std::optional<std::int64_t> option) {
  return option ? std::to_string(*option) : "";
}

// The counter that leaves `max_id` as the next ID.
std::string counter_before(std::int64_t max_id) {
  return std::to_string(std::max<std::int64_t>(max_id, 1) - 1);
}

class RedisStore final : public TagStore {
 public:
  RedisStore(const RedisUrl& url, std::int64_t default_step)
      : url_(url), default_step_(default_step), session_(url, Use::counters) {
    for (const char* column : {"key", "step", "max_step", "strict_order", "id_limit"})
      columns_.push_back(url.prefix + "tag:" + column);
  }

  // The session finds a dead connection by itself, before it sends anything.
  Status ping() override { return {}; }

  Result<std::vector<TagRow>> list() override {
    std::map<std::string, TagRow> found;  // A scan may return a tag twice.
    std::string cursor = "0";
    do {
      const Result<Reply> reply = run({"list", cursor});
      if (!reply) return reply.error();
      cursor = reply->at(0);
      for (std::size_t at = 1; at < reply->size(); at += fields_per_row)
        found.try_emplace(reply->at(at), to_row(std::span(*reply).subspan(at)));
    } while (cursor != "0");
    std::vector<TagRow> rows;
    rows.reserve(found.size());
    for (auto& [name, row] : found) rows.push_back(std::move(row));
    return rows;
  }

  Result<std::optional<TagRow>> find(const std::string& tag) override {
    const Result<Reply> reply = run({"find", tag});
    if (!reply) return reply.error();
    return reply->empty() ? std::nullopt : std::optional(to_row(*reply));
  }

  Result<std::optional<Range>> reserve_from(const std::string& tag, std::int64_t count,
                                            std::int64_t floor) override {
    const Result<Reply> reply = run({"reserve", tag, std::to_string(count), counter_before(floor),
                                     counter_before(int64_max - count)});
    if (!reply) return reply.error();
    if (reply->empty()) return std::optional<Range>();
    return std::optional(Range{.first = std::stoll(reply->at(0)) + 1, .count = count});
  }

  Status lift(const std::string& tag, std::int64_t floor, std::int64_t /*gap*/) override {
    return change({"lift", tag, counter_before(floor)});
  }

  // It changes whenever Redis may have lost writes.
  Origin origin() const override { return session_.seen().since; }

  Status add(const TagRow& row) override {
    return change({"add", row.name, url_.prefix + "counter:" + row.name, std::to_string(row.step),
                   counter_before(row.max_id)});
  }

  Status adopt(const TagRow& row, const std::string& key) override {
    return change({"add", row.name, key, std::to_string(row.step)});
  }

  Status set_step(const std::string& tag, std::int64_t step) override {
    return change({"set", tag, "3", std::to_string(step)});
  }

  Status set_options(const std::string& tag, const TagOptions& options) override {
    return change({"set", tag, "4", to_field(options.max_step), "5", to_field(options.strict_order),
                   "6", to_field(options.id_limit)});
  }

  Checkup examine() override { return {redis::examine(url_, Use::counters)}; }

 private:
  Result<Reply> run(std::vector<std::string> arguments) {
    return session_.run({tags_script, columns_, std::move(arguments)});
  }

  Status change(std::vector<std::string> arguments) {
    const Result<Reply> reply = run(std::move(arguments));
    if (!reply) return reply.error();
    if (reply->empty()) return {};
    return Error{ErrorCode::bad_tag_row,
                 "the counter's key must hold a whole number, and have no expiry"};
  }

  TagRow to_row(std::span<const std::string> fields) const {
    const std::int64_t counter = parse_integer(fields[1]).value_or(-1);
    return {.name = fields[0],
            .max_id = counter < 0 ? -1 : std::min(counter, int64_max - 1) + 1,
            .step = to_option<std::int64_t>(fields[2]).value_or(default_step_),
            .options = {.max_step = to_option<std::int64_t>(fields[3]),
                        .strict_order = to_option<bool>(fields[4]),
                        .id_limit = to_option<std::int64_t>(fields[5])}};
  }

  const RedisUrl url_;
  const std::int64_t default_step_;
  std::vector<std::string> columns_;
  Session session_;
};

}  // namespace

TagStoreFactory tag_stores(const RedisUrl& url, std::int64_t default_step) {
  return [url, default_step] { return std::make_shared<RedisStore>(url, default_step); };
}

}  // namespace leafd::redis
