#include "base/text.h"
#include "simulation/world.h"
#include "support/catch.h"

namespace leafd::test {
namespace {

// The first promise that breaks, and how to see it again. Empty if none does.
std::string first_failure(Sabotage sabotage) {
  const char* only = std::getenv("TEST_SEED");
  const auto first = static_cast<unsigned>(only == nullptr ? 0 : must(parse_integer(only)));
  for (unsigned seed = first; seed < first + (only == nullptr ? 3000 : 1); ++seed) {
    INFO("TEST_SEED=" << seed);  // Shown if a check of the product itself ends the process.
    try {
      World(seed, sabotage).run();
    } catch (const std::exception& broken) {
      return std::string(broken.what()) +
             " is broken; replay with TEST_SEED=" + std::to_string(seed);
    }
  }
  return "";
}

}  // namespace

TEST_CASE("simulated nodes keep every promise") {
  const std::string failure = first_failure(Sabotage::none);
  INFO(failure);
  CHECK(failure.empty());
}

TEST_CASE("a seed replays") {
  CHECK(World(1, Sabotage::none).run() == World(1, Sabotage::none).run());
  CHECK(World(1, Sabotage::none).run() != World(2, Sabotage::none).run());
}

TEST_CASE("the simulation catches a broken product") {
  CHECK_THAT(first_failure(Sabotage::no_guard), has("no duplicate is broken"));
  CHECK_THAT(first_failure(Sabotage::serve_unconfirmed), has("no duplicate is broken"));
  CHECK_THAT(first_failure(Sabotage::ignore_strict_order), has("strict order is broken"));
}

}  // namespace leafd::test
