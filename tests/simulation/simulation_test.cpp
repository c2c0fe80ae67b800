#include "simulation/seeds.h"
#include "simulation/world.h"
#include "support/catch.h"

namespace leafd::test {
namespace {

std::string failure_with(Sabotage sabotage) {
  return first_failure([&](unsigned seed) { World(seed, sabotage).run(); });
}

}  // namespace

TEST_CASE("simulated nodes keep every promise") {
  const std::string failure = failure_with(Sabotage::none);
  INFO(failure);
  CHECK(failure.empty());
}

TEST_CASE("a seed replays") {
  CHECK(World(1, Sabotage::none).run() == World(1, Sabotage::none).run());
  CHECK(World(1, Sabotage::none).run() != World(2, Sabotage::none).run());
}

TEST_CASE("the simulation catches a broken product") {
  CHECK_THAT(failure_with(Sabotage::no_guard), has("no duplicate is broken"));
  CHECK_THAT(failure_with(Sabotage::serve_unconfirmed), has("no duplicate is broken"));
  CHECK_THAT(failure_with(Sabotage::ignore_strict_order), has("strict order is broken"));
}

}  // namespace leafd::test
