// Three nodes on one table, under load, while nodes and the database are killed.

#include <atomic>
#include <deque>
#include <future>
#include <iostream>

#include "support/catch.h"
#include "support/node.h"
#include "support/sql_server.h"

namespace leafd::test {
namespace {

constexpr int node_count = 3;
constexpr int caller_count = 6;
constexpr int kill_count = 12;
constexpr std::int64_t ids_between_kills = 400'000;

class Soak {
 public:
  Soak(const Database& db, const Args& settings) : url_(db.url()) {
    for (int i = 0; i < node_count; ++i)
      nodes_.emplace_back(set(Args{"db=" + db.url_text()} + settings));
  }

  void run(int ticket_clients) {
    auto load = std::async(std::launch::async, [&] {
      return in_parallel(caller_count + ticket_clients, [&](int caller) {
        return caller < caller_count ? call(nodes_[caller % node_count].port()) : draw_tickets();
      });
    });
    CHECK_NOTHROW(kill_in_turn());
    running_ = false;
    const std::vector<IdList> drawn = load.get();
    std::cout << served_ << " IDs through " << kill_count << " kills\n";
    CHECK(served_ >= 5'000'000);
    CHECK(count_duplicates(drawn) == 0);
    for (const IdList& ids : drawn) CHECK((!ids.empty() && rises(ids)));
  }

 private:
  void kill_in_turn() {
    for (int kill = 0; kill < kill_count; ++kill) {
      wait_for_more_ids();
      if (const int victim = kill % (node_count + 1); victim < node_count) {
        nodes_[victim].kill();
        nodes_[victim].start();
      } else {
        SqlServer::shared().kill();
        SqlServer::shared().start();
      }
    }
    wait_for_more_ids();
  }

  void wait_for_more_ids() {
    const std::int64_t goal = served_ + ids_between_kills;
    wait_until("more IDs are served", [&] { return served_ >= goal; });
  }

  // Stays with one node through its restarts, so its IDs must rise across connections too.
  IdList call(std::uint16_t port) {
    IdList ids;
    HttpClient client(port);
    for (int request = 0; running_; ++request) {
      const int count = request % 2 == 0 ? 1 : 1 + request % 997;
      const Response reply = client.get(segment_route + "order?count=" + std::to_string(count));
      if (reply.status == 0 || reply.status == 503) {
        std::this_thread::sleep_for(10ms);
        client = HttpClient(port);
        continue;
      }
      const IdList batch = reply.ids();
      ids.insert(ids.end(), batch.begin(), batch.end());
      served_ += std::ssize(batch);
    }
    return ids;
  }

  IdList draw_tickets() const {
    IdList ids;
    for (SqlSession session(mysql::hosts_of(url_)); running_; std::this_thread::sleep_for(1ms)) {
      if (const auto ticket = draw_ticket(session, "order")) ids.push_back(*ticket);
    }
    return ids;
  }

  const SqlUrl url_;
  std::deque<Node> nodes_;
  std::atomic<bool> running_ = true;
  std::atomic<std::int64_t> served_ = 0;
};

}  // namespace

TEST_CASE("leaf_alloc repeats no ID through kills", "[soak]") {
  Database db;
  db.add_tag("order", 500);
  Soak(db, {}).run(0);
}

TEST_CASE("the stub table repeats no ID through kills, beside ticket clients", "[soak]") {
  Database db;
  db.run("INSERT INTO sequence_id VALUES (NULL, 'order')");
  Soak(db, {"segment.source=stub", "segment.default_step=500"}).run(3);
}

TEST_CASE("two nodes on a MyISAM table repeat no ID", "[sql]") {
  Database db;
  db.run("ALTER TABLE leaf_alloc ENGINE = MyISAM");
  db.add_tag("order", 1);
  const Args flags = Args{"--db", db.url_text()} + set(long_waits);
  const std::array<Node, 2> nodes{Node(flags), Node(flags)};
  const std::vector<IdList> drawn = in_parallel(8, [&](int caller) {
    HttpClient client(nodes.at(caller % 2).port());
    IdList ids(200);
    for (std::int64_t& id : ids) id = client.get(segment_route + "order").ids().at(0);
    return ids;
  });
  CHECK(count_duplicates(drawn) == 0);
}

}  // namespace leafd::test
