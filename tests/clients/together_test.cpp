#include <deque>
#include <future>

#include "clients/driver.h"
#include "leafd/allocator.h"
#include "support/catch.h"
#include "support/node.h"
#include "support/sql_server.h"

namespace leafd::test {

TEST_CASE("all four libraries draw 100 million IDs of one tag while nodes are killed",
          "[clients]") {
  constexpr int rounds = 10;
  Database db;
  db.add_tag("order", 2'000'000);
  std::deque<Node> nodes;
  Args urls;
  for (int i = 0; i < 3; ++i)
    urls.push_back(url_of(nodes.emplace_back(Args{"--db", db.url_text()}).port()));

  Driver java("java", urls);
  Driver go("go", urls);
  Driver python("python", urls);
  const TempDir state;
  const Tag orders = Allocator({{"db", db.url_text()}, {"state_dir", state.path()}}).tag("order");
  const auto draw_in_process = [&](int thread) {
    IdList ids(1'600'000);
    Cursor cursor = orders.cursor();
    for (std::int64_t& id : ids) id = thread == 0 ? orders.next() : cursor.next();
    return ids;
  };

  const auto issued_by_nodes = [&] {
    double issued = 0;
    for (const Node& node : nodes)
      issued += node.metric(R"(leafd_ids_issued_total{scheme="segment"})");
    return issued;
  };

  std::vector<unsigned char> is_seen;
  std::int64_t total = 0;
  std::int64_t duplicates = 0;
  int failovers = 0;
  for (int round = 0; round < rounds; ++round) {
    const double issued_before = issued_by_nodes();
    java.begin_drawing("order", 2, 1'600'000);
    go.begin_drawing("order", 2, 1'600'000);
    python.begin_drawing("order", 4, 100'000);
    auto in_process = std::async(std::launch::async, in_parallel, 2, draw_in_process);
    wait_until("the clients are drawing", [&] { return issued_by_nodes() > issued_before; });
    // Each round has another survivor, so the node that the clients have settled on is killed.
    Node& first = nodes.at(round % 3);
    Node& second = nodes.at((round + 2) % 3);
    first.kill();
    second.kill();
    const Node& survivor = nodes.at((round + 1) % 3);
    const auto issued_by_survivor = [&] {
      return survivor.metric(R"(leafd_ids_issued_total{scheme="segment"})");
    };
    const double before_failover = issued_by_survivor();

    std::vector<IdList> lists = in_process.get();
    for (Driver* driver : {&java, &go, &python}) lists.push_back(driver->finish_drawing());
    is_seen.resize(db.max_id("order"));
    for (const IdList& ids : lists) {
      total += std::ssize(ids);
      for (const std::int64_t id : ids) duplicates += std::exchange(is_seen.at(id), 1);
    }
    failovers += issued_by_survivor() > before_failover ? 1 : 0;
    first.start();
    second.start();
  }
  CHECK(total == 100'000'000);
  CHECK(duplicates == 0);
  CHECK(failovers > 0);
}

}  // namespace leafd::test
