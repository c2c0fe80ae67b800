// library-bench DB STATE_DIR TAG: prints nanoseconds per ID, for each way to draw inside the
// process. See scripts/bench.sh.

#include <atomic>
#include <chrono>
#include <iostream>
#include <thread>

#include "leafd/allocator.h"

namespace {

constexpr std::int64_t draws = 200'000'000;
std::atomic<std::int64_t> sum = 0;  // Keeps the compiler from dropping the draws.

template <typename Next>
void draw_many(Next next) {
  std::uint64_t total = 0;
  for (std::int64_t i = 0; i < draws; ++i) total += next();
  sum += static_cast<std::int64_t>(total);
}

void measure(const char* name, int threads, const std::function<void()>& work) {
  const auto began = std::chrono::steady_clock::now();
  {
    std::vector<std::jthread> running(threads);
    for (std::jthread& thread : running) thread = std::jthread(work);
  }
  const std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - began;
  std::cout << name << ' ' << spent.count() / draws / threads << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const leafd::Tag tag = leafd::Allocator({{"db", argv[1]}, {"state_dir", argv[2]}}).tag(argv[3]);
  tag.next();
  std::atomic<std::int64_t> counter = 0;
  const auto with_cursor = [&] {
    leafd::Cursor cursor = tag.cursor();
    draw_many([&] { return cursor.next(); });
  };
  measure("bare", 1, [&] { draw_many([&] { return counter++; }); });
  measure("buffered", 1, [&] { draw_many([&] { return tag.next(); }); });
  measure("cursor", 1, with_cursor);
  measure("two_cursors", 2, with_cursor);
  return 0;
}
