#include <atomic>
#include <future>

#include "chaos/galera.h"
#include "support/catch.h"
#include "support/fake_clock.h"
#include "support/node.h"

namespace leafd::test {
namespace {

const std::string invoice_formats =
    R"(serial.formats=[{"name": "invoice", "keyed": true, "period": "year", "year_starts": "04-01",
        "backdate_days": 45, "time_zone": "Asia/Kolkata", "template": "{series}/{yy}-{end_yy}/{n:5}"}])";

// Asks one node after another, until one answers.
std::string ask_any(const std::deque<Node>& nodes, const std::string& target, std::size_t turn) {
  Response reply;
  wait_until("a node answers", [&] {
    try {
      reply = nodes[++turn % nodes.size()].get(target);
    } catch (const std::exception&) {
      return false;  // The node is down.
    }
    return reply.status != 0 && reply.status != 503;
  });
  if (reply.status != 200) throw std::runtime_error(reply.body);
  return reply.body;
}

// The numbers that each series and year has got, in rising order.
std::map<std::string, IdList> numbers_by_counter(const Args& serials) {
  std::map<std::string, IdList> counters;
  for (const std::string& serial : serials) {
    const std::size_t slash = serial.rfind('/');
    counters[serial.substr(0, slash)].push_back(std::stoll(serial.substr(slash + 1)));
  }
  for (auto& [counter, numbers] : counters) std::ranges::sort(numbers);
  return counters;
}

bool has_no_hole_or_repeat(const std::pair<const std::string, IdList>& counter) {
  return counter.second == ids_from(1, std::ssize(counter.second));
}

}  // namespace

TEST_CASE("1,000 series have no hole through kills and the start of a fiscal year",
          "[chaos][mariadb][postgresql]") {
  constexpr int keys = 20'000;
  constexpr int series = 1000;
  constexpr int faults = 7;
  constexpr std::int64_t first_of_april = 1'806'517'800;  // 2027, in Kolkata.
  const FakeClock clock;
  const auto set_clock = [&](std::int64_t time) {
    clock.set(fmt::format("{:+}", time - unix_ms() / 1000));
  };
  set_clock(first_of_april - 240);
  SqlServer server({}, clock.slow_to_notice_launcher());
  const Database db(server);
  std::deque<Node> nodes;
  // Only the first is given the format.
  for (const Args& formats : {Args{invoice_formats}, Args(), Args()})
    nodes.emplace_back(set(Args{"db=" + db.url_text()} + formats), clock.slow_to_notice_launcher());
  const auto target_for = [](int key) {
    return fmt::format("/api/serial/get/invoice?series=S{}&key={}{}", key * 7 % series,
                       key / series, key % 9 == 0 ? "&date=2027-03-31" : "");
  };
  Args serials(keys);
  nodes[0].wait_for_status(target_for(0), 200);

  std::atomic<int> next_key = 0;
  auto callers = std::async(std::launch::async, in_parallel, 64, [&](int /*caller*/) {
    for (int key = next_key++; key < keys; key = next_key++)
      serials[key] = ask_any(nodes, target_for(key), key);
    return IdList();
  });
  for (int fault = 1; fault <= faults; ++fault) {
    wait_until("more keys are served", [&] { return next_key > fault * keys / (faults + 2); });
    if (fault == 4) {
      set_clock(first_of_april);
    } else if (fault % 3 == 0) {
      server.kill();
      server.start();
    } else {
      nodes[fault % 4 % 3].kill();
      nodes[fault % 4 % 3].start();
    }
  }
  callers.get();

  const std::map<std::string, IdList> counters = numbers_by_counter(serials);
  CHECK(std::ssize(counters) == std::int64_t{2} * series);
  CHECK(std::ranges::all_of(counters, has_no_hole_or_repeat));
  CHECK(serials[keys - keys % 9].find("/26-27/") != std::string::npos);
  for (int key = 0; key < keys; key += 997)
    CHECK(ask_any(nodes, target_for(key), key) == serials[key]);
  const std::string file = ask_any(nodes, "/api/serial/list/invoice?format=csv", 0);
  CHECK(std::ranges::count(file, '\n') == keys + 1);
}

TEST_CASE("series have no hole when nodes write to different members of Galera",
          "[chaos][mariadb]") {
  constexpr int keys = 600;
  Galera cluster(2);
  create_tables(cluster.member(0).url("ids"));
  std::deque<Node> nodes;
  for (const std::uint16_t port : cluster.ports())
    nodes.emplace_back(set({invoice_formats, "db=" + url_text({port}, "ids")}));

  // Two callers ask for each key at about the same time, from different nodes.
  std::atomic<int> next_turn = 0;
  std::array<Args, 2> answers{Args(keys), Args(keys)};
  in_parallel(16, [&](int /*caller*/) {
    for (int turn = next_turn++; turn < 2 * keys; turn = next_turn++) {
      const int key = turn / 2;
      answers.at(turn % 2)[key] = ask_any(
          nodes, fmt::format("/api/serial/get/invoice?series=S{}&key={}", key % 5, key), turn);
    }
    return IdList();
  });
  CHECK((answers[0] == answers[1]));
  CHECK(std::ranges::all_of(numbers_by_counter(answers[0]), has_no_hole_or_repeat));
}

}  // namespace leafd::test
