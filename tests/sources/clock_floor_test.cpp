#include "sources/clock_floor.h"

#include "support/catch.h"

namespace leafd::test {
namespace {

struct FloorFixture {
  Result<bool> is_floored(bool was_floored = false) const {
    return has_clock_floor(row, was_floored, options, view, floor_epoch_us + now);
  }

  std::string refusal() const {
    const Result<bool> floored = is_floored();
    return floored.failed_with(ErrorCode::bad_tag_row) ? floored.error().detail : "";
  }

  std::int64_t now = 30'000'000'000'000;
  TagRow row{"order", 1, 1000};
  SegmentOptions options;
  StoreView view{.unix_us = floor_epoch_us + now};
};

}  // namespace

TEST_CASE_METHOD(FloorFixture, "a clock floor is refused where it cannot work") {
  row.options.clock_floor = true;
  REQUIRE(must(is_floored()));
  SECTION("under a low id_limit") {
    row.options.id_limit = 2'147'483'647;
    CHECK_THAT(refusal(), has("above its id_limit"));
  }
  SECTION("in a stub table") {
    view.unix_us.reset();
    CHECK_THAT(refusal(), has("stub table"));
  }
  SECTION("in an INT column") {
    view.highest_counter = 2'147'483'647;
    CHECK_THAT(refusal(), has("BIGINT"));
  }
  SECTION("with a counter far ahead of the clock") {
    row.max_id = now + 10s / 1us;
    CHECK(must(is_floored()));
    row.max_id = now + 1h / 1us;
    CHECK_THAT(refusal(), has("Move to a new tag"));
    CHECK(is_floored(/*was_floored=*/true).failed_with(ErrorCode::clock_behind));
  }
}

TEST_CASE_METHOD(FloorFixture, "the clock floor setting passes over a tag with a low id_limit") {
  CHECK_FALSE(must(is_floored()));
  options.clock_floor = true;
  CHECK(must(is_floored()));
  row.options.id_limit = 9999;
  CHECK_FALSE(must(is_floored()));
  CHECK(is_floored(/*was_floored=*/true).failed_with(ErrorCode::bad_tag_row));
}

TEST_CASE("a new connection waits for a clock that stepped back before it") {
  ClockFloor floor(1s);
  std::int64_t previous = 0;
  const auto answer = [&](Duration node, Duration database, std::int64_t connection) {
    const StoreView view{.answer = {.connection = connection},
                         .unix_us = floor_epoch_us + database / 1us};
    const std::int64_t node_us = floor_epoch_us + node / 1us;
    must(floor.note(view, std::exchange(previous, connection) != connection, node_us, node_us));
  };
  answer(10s, 10'500ms, 1);
  CHECK(floor.earliest() == 11s / 1us);
  answer(20s, 19'500ms, 1);
  CHECK(floor.earliest() == 11s / 1us);
  answer(20'100ms, 19'600ms, 2);
  CHECK(floor.earliest() == 20'500ms / 1us);
}

}  // namespace leafd::test
