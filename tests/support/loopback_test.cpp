#include "support/loopback.h"

#include <set>

#include "support/catch.h"

namespace leafd::test {

TEST_CASE("two pools never hand out the same port, though no server listens on it yet") {
  PortPool first;
  PortPool second;
  std::set<std::uint16_t> ports;
  for (int i = 0; i < 150; ++i) ports.insert({first.take(), second.take()});
  CHECK(ports.size() == 300);
}

}  // namespace leafd::test
