#include "base/rate_limit.h"

#include "support/catch.h"

namespace leafd::test {

TEST_CASE("a rate limit allows its burst, and then one per interval") {
  RateLimit limit(1s, 2);
  const Time now = Time() + 1h;
  CHECK(limit.take(now));
  CHECK(limit.take(now));
  CHECK_FALSE(limit.take(now + 999ms));
  CHECK(limit.take(now + 1s));
  CHECK_FALSE(limit.take(now + 1s));
  limit.refund();
  CHECK(limit.take(now + 1s));
}

}  // namespace leafd::test
