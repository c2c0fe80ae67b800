#include "schemes/uuid/uuid.h"

#include <set>

#include "support/catch.h"

namespace leafd::test {
namespace {

std::string text_of(const uuid::Uuid& uuid) {
  const auto text = to_text(uuid);
  return {text.begin(), text.end()};
}

}  // namespace

TEST_CASE("a v7 begins with its time, and rises under a frozen or falling clock") {
  uuid::Generator generator;
  constexpr std::int64_t time_ms = 0x017F22E279B0;  // The example of RFC 9562.
  std::vector<std::string> uuids;
  uuids.reserve(20'000);
  for (int i = 0; i < 20'000; ++i)
    uuids.push_back(text_of(generator.next_v7(time_ms - std::max(0, i - 10'000))));
  CHECK(uuids.front().starts_with("017f22e2-79b0-7"));
  CHECK(std::ranges::adjacent_find(uuids, std::greater_equal()) == uuids.end());
  CHECK(text_of(generator.next_v7(time_ms + 1)).starts_with("017f22e2-79b1-7"));
}

TEST_CASE("a v4 has 122 random bits, and its version and variant") {
  uuid::Generator generator;
  uuid::Uuid any;
  uuid::Uuid all{~0ULL, ~0ULL};
  std::set<std::string> seen;
  for (int i = 0; i < 1000; ++i) {
    const uuid::Uuid one = generator.next_v4();
    any = {any.high | one.high, any.low | one.low};
    all = {all.high & one.high, all.low & one.low};
    seen.insert(text_of(one));
  }
  CHECK(text_of(any) == "ffffffff-ffff-4fff-bfff-ffffffffffff");
  CHECK(text_of(all) == "00000000-0000-4000-8000-000000000000");
  CHECK(seen.size() == 1000);
}

}  // namespace leafd::test
