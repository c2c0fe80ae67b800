#include "base/rate_meter.h"

#include "support/catch.h"

namespace leafd::test {

TEST_CASE("a rate follows a spike at once, and its end within two seconds") {
  RateMeter meter;
  meter.add(10, 1);
  meter.add(4, 2);
  CHECK(meter.rate(2) == 10);
  meter.add(5000, 2);
  CHECK(meter.rate(2) == 5004);
  CHECK(meter.rate(3) == 5004);
  CHECK(meter.rate(5) == 0);
  CHECK(meter.is_in_use(62));
  CHECK(!meter.is_in_use(63));
  meter.add(1, 63);
  CHECK(meter.rate(63) == 1);
}

TEST_CASE("the rate of one batch every few seconds is steady") {
  RateMeter meter;
  for (std::int64_t second = 0; second < 100; ++second) {
    if (second % 5 == 0) meter.add(1000, second);
    if (second > 5) CHECK(meter.rate(second) == 200);
  }
}

}  // namespace leafd::test
