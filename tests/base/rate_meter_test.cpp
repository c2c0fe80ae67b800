#include "base/rate_meter.h"

#include "support/catch.h"

namespace leafd::test {

TEST_CASE("a rate follows a spike at once, and its end within a second") {
  RateMeter meter;
  meter.add(10, 1);
  meter.add(4, 2);
  CHECK(meter.rate(2) == 10);
  meter.add(5000, 2);
  CHECK(meter.rate(2) == 5004);
  CHECK(meter.rate(3) == 5004);
  CHECK(meter.rate(4) == 0);
  meter.add(1, 9);
  CHECK(meter.rate(9) == 1);
}

}  // namespace leafd::test
