#include "support/checks.h"

#include <future>

namespace leafd::test {

void append(const Range& range, IdList& ids) {
  for (std::int64_t i = 0; i < range.count; ++i) ids.push_back(range.first + i * range.stride);
}

IdList ids_from(std::int64_t first, std::int64_t count) {
  IdList ids;
  append({.first = first, .count = count}, ids);
  return ids;
}

bool rises(const IdList& ids) {
  return std::adjacent_find(ids.begin(), ids.end(), std::greater_equal()) == ids.end();
}

std::int64_t count_duplicates(const std::vector<IdList>& lists) {
  IdList all;
  for (const IdList& list : lists) all.insert(all.end(), list.begin(), list.end());
  std::sort(all.begin(), all.end());
  return all.end() - std::unique(all.begin(), all.end());
}

std::vector<IdList> in_parallel(int threads, const std::function<IdList(int)>& work) {
  std::vector<std::future<IdList>> running(threads);
  for (int i = 0; i < threads; ++i) running[i] = std::async(std::launch::async, work, i);
  std::vector<IdList> drawn(threads);
  for (int i = 0; i < threads; ++i) drawn[i] = running[i].get();
  return drawn;
}

}  // namespace leafd::test
