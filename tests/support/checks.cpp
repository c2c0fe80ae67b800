#include "support/checks.h"

#include <future>

namespace leafd::test {

std::vector<IdList> in_parallel(int threads, const std::function<IdList(int)>& work) {
  std::vector<std::future<IdList>> running(threads);
  for (int i = 0; i < threads; ++i) running[i] = std::async(std::launch::async, work, i);
  std::vector<IdList> drawn(threads);
  for (int i = 0; i < threads; ++i) drawn[i] = running[i].get();
  return drawn;
}

}  // namespace leafd::test
