#include "simulation/seeds.h"
#include "simulation/world.h"
#include "support/catch.h"

namespace leafd::test {

TEST_CASE("simulated nodes keep every promise", "[simulation]") {
  const Defence defence = GENERATE(Defence::marks, Defence::stamp, Defence::clock_floor);
  CAPTURE(defence);
  Coverage coverage;
  const std::string failure =
      first_failure([&](unsigned seed) { World(seed, defence, Sabotage::none, coverage).run(); });
  INFO(failure);
  REQUIRE(failure.empty());
  if (std::getenv("TEST_SEED") != nullptr) return;

  // That would mean little if the losses were few, or if the oracle excused most of them.
  const std::int64_t many = seed_count / 10;
  for (int kind = 0; kind <= static_cast<int>(Rewind::deletion); ++kind) {
    CAPTURE(kind);
    CHECK(coverage.survived[static_cast<Rewind>(kind)] > many);
  }
  CHECK(coverage.checked_ranges > 10 * coverage.excused_ranges);
  if (defence != Defence::marks) CHECK(coverage.survived_without_state > many);
  if (defence == Defence::stamp) CHECK(coverage.single_gaps > many);
  if (defence == Defence::clock_floor) CHECK(coverage.survived_clock_behind > many);
}

TEST_CASE("a seed replays", "[simulation]") {
  const Defence defence = GENERATE(Defence::marks, Defence::stamp, Defence::clock_floor);
  Coverage coverage;
  const auto history = [&](unsigned seed) {
    return World(seed, defence, Sabotage::none, coverage).run();
  };
  CHECK(history(1) == history(1));
  CHECK(history(1) != history(2));
}

TEST_CASE("the simulation catches a broken product", "[simulation]") {
  const auto failure_with = [](Defence defence, Sabotage sabotage) {
    Coverage coverage;
    return first_failure([&](unsigned seed) { World(seed, defence, sabotage, coverage).run(); });
  };
  const auto duplicate = has("no duplicate is broken");
  CHECK_THAT(failure_with(Defence::marks, Sabotage::no_guard), duplicate);
  CHECK_THAT(failure_with(Defence::marks, Sabotage::serve_unconfirmed), duplicate);
  CHECK_THAT(failure_with(Defence::marks, Sabotage::ignore_strict_order),
             has("strict order is broken"));
  CHECK_THAT(failure_with(Defence::stamp, Sabotage::no_stamp), duplicate);
  CHECK_THAT(failure_with(Defence::clock_floor, Sabotage::no_floor), duplicate);
  CHECK_THAT(failure_with(Defence::clock_floor, Sabotage::no_floor_wait), duplicate);
}

}  // namespace leafd::test
