#include "schemes/snowflake/generator.h"

#include "support/catch.h"

namespace leafd::test {
namespace {

using snowflake::Generator;
using snowflake::Layout;
using snowflake::parse_layout;

constexpr std::int64_t start_ms = 1'800'000'000'000;
constexpr snowflake::Lease open_ended{.worker = 3, .ceiling_ms = int64_max, .ends = never};

Moment at(std::int64_t time_ms) {
  return {Time(), time_ms};
}

IdList take(Generator& generator, std::int64_t count, std::int64_t time_ms) {
  IdList ids;
  for (const Range& range : generator.take(count, at(time_ms)).value_or(Ids())) append(range, ids);
  return ids;
}

}  // namespace

TEST_CASE("layouts are read by name or by their bits") {
  CHECK(to_string(must(parse_layout("leaf"))) == "41/10/12@1288834974657");
  CHECK(to_string(must(parse_layout("datacenter"))) == "41/5+5/12@1288834974657");
  for (const char* text : {"41/5+5/12@0", "28s/22/13@1463673600000"})
    CHECK(to_string(must(parse_layout(text))) == text);
  for (const char* text : {"", "41/10/12", "41/10/13@0", "41/0/12@0", "41/10/12@-1", "48s/1/1@0",
                           "41/5+/12@0", "41/10/12/1@0", "41/10/12@9223372036854775807"})
    CHECK_FALSE(parse_layout(text));

  const Layout js53 = must(parse_layout("js53"));
  CHECK(js53.compose({js53.tick_at(js53.end_ms() - 1), js53.workers() - 1,
                      js53.ids_per_tick() - 1}) == (1LL << 53) - 1);
  CHECK(snowflake::format_time(snowflake::uid_layout.end_ms()) > "2061");
}

TEST_CASE("a small step back of the clock is ridden out, and a large one refused") {
  Generator generator({}, 0, 1);
  generator.set_lease(open_ended);
  IdList ids;
  for (const std::int64_t time_ms : {start_ms, start_ms - 1, start_ms, start_ms - 900})
    ids.push_back(take(generator, 1, time_ms).at(0));
  CHECK(rises(ids));
  CHECK(take(generator, 1, start_ms - 1500).empty());
  CHECK(generator.could_take(1, at(start_ms - 1500)));
  CHECK(generator.could_take(1, at(start_ms - 3'600'000)).failed_with(ErrorCode::clock_behind));
}

TEST_CASE("one ID per millisecond spreads evenly over id % n") {
  const std::int64_t shards = GENERATE(2, 5, 16, 100, 1024);
  Generator generator({}, 0, 1);
  generator.set_lease(open_ended);
  std::vector<int> counts(shards);
  for (std::int64_t i = 0; i < 200 * shards; ++i)
    ++counts.at(take(generator, 1, start_ms + i).at(0) % shards);
  CHECK(std::ranges::min(counts) > 140);
  CHECK(std::ranges::max(counts) < 260);
}

TEST_CASE("the layout's last tick gives its IDs, and then no more") {
  Generator generator({}, 0, 1);
  generator.set_lease(snowflake::Lease{1023, 0, int64_max, never});
  const std::int64_t end_ms = snowflake::leaf_layout.end_ms();
  CHECK(generator.could_take(1, at(end_ms)).failed_with(ErrorCode::exhausted));
  CHECK(take(generator, 1, end_ms).empty());
  CHECK(take(generator, 4096, end_ms - 1).back() == int64_max);
  CHECK(take(generator, 1, end_ms - 1).empty());
  CHECK(generator.could_take(1, at(end_ms - 1)).failed_with(ErrorCode::exhausted));
}

TEST_CASE("IDs borrow from the future up to a bound, and stay within the lease") {
  const Layout& layout = snowflake::uid_layout;
  Generator generator({.layout = layout, .max_borrow_ms = 9000}, 0, 1);
  CHECK(take(generator, 1, start_ms).empty());
  generator.set_lease(snowflake::Lease{7, 0, start_ms + 4000, Time() + 1s});
  CHECK(take(generator, 5LL * 8192 + 1, start_ms).empty());
  CHECK(take(generator, 5LL * 8192, start_ms).front() ==
        layout.compose({layout.tick_at(start_ms), 7, 0}));
  CHECK_FALSE(generator.lease_covers(1, at(start_ms)));

  generator.set_lease(snowflake::Lease{7, 0, int64_max, Time() + 1s});
  CHECK(take(generator, 5LL * 8192, start_ms).size() == 5LL * 8192);
  CHECK(generator.latest_ms() == start_ms + 9000);
  CHECK(take(generator, 1, start_ms).empty());
  CHECK(generator.could_take(10LL * 8192 + 1, at(start_ms)).failed_with(ErrorCode::bad_request));
  CHECK_FALSE(generator.take(1, {Time() + 1s, start_ms + 1000}));
  CHECK(generator.take(1, at(start_ms + 1000)));
}

TEST_CASE("a crash puts the ceiling only one lease further ahead") {
  const snowflake::Options options{.layout = snowflake::uid_layout, .max_borrow_ms = 86'400'000};
  const Generator generator(options, start_ms + 100'000, 1);
  CHECK(generator.reach_ms(1, at(start_ms)) < 100'000 + 2 * options.lease_ms);
}

TEST_CASE("IDs rise when the worker id falls within a tick") {
  Generator generator({}, 0, 1);
  generator.set_lease(open_ended);
  const std::int64_t first = take(generator, 1, start_ms).at(0);
  generator.set_lease(snowflake::Lease{2, 0, int64_max, never});
  CHECK(take(generator, 1, start_ms).at(0) > first);
}

}  // namespace leafd::test
