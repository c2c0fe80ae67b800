#include "chaos/drill.h"

#include <fmt/core.h>

#include <csignal>

#include "base/file.h"
#include "base/text.h"
#include "load/report.h"
#include "support/catch.h"

namespace leafd::test {

int rounds(int weight) {
  const char* given = std::getenv("CHAOS_ROUNDS");
  return given == nullptr ? 1 : weight * static_cast<int>(must(parse_integer(given)));
}

unsigned chaos_seed() {
  const char* given = std::getenv("CHAOS_SEED");
  return given == nullptr ? 1 : static_cast<unsigned>(must(parse_integer(given)));
}

// leaf-load cuts its planned duration into 2,000 slices, so a longer plan blurs which fault an
// error belongs to.
static Duration longest_drill() {
  return 350s + 200s * rounds(1);
}

Drill::Drill(std::string setup, const SqlServer& primary, const std::vector<std::uint16_t>& ports,
             const Args& settings)
    : setup_(std::move(setup)) {
  create_tables(primary.url("ids"));
  primary.run({"CREATE TABLE heartbeat (id INT PRIMARY KEY, at CHAR(36))",
               "INSERT INTO leaf_alloc (biz_tag, step) VALUES ('busy', 50000), ('buffered', "
               "100000), ('probe', 1)",
               "INSERT INTO leaf_tag_option (biz_tag, max_step, strict_order) VALUES ('busy', "
               "50000, NULL), ('probe', NULL, TRUE)"},
              "ids");
  database_ = must(open_database(url_text(ports, "ids"), store_options_));
  tags_ = must(database_->open_counters())();
  Args urls;
  for (int i = 0; i < 3; ++i) {
    const Node& node = nodes_.emplace_back(set(
        Args{"db=" + url_text(ports, "ids"), "segment.refresh_seconds=1", "threads=1"} + settings));
    for (const char* tag : {"busy", "buffered"}) node.wait_for_status(segment_route + tag, 200);
    urls.push_back(fmt::format("http://127.0.0.1:{}", node.port()));
  }
  for (const auto& [tag, count] :
       std::map<std::string, std::string>{{"busy", "2000"}, {"buffered", "1"}}) {
    loads_.try_emplace(tag, Args{leaf_load_path, "--tag", tag, "--count", count, "--rate=240",
                                 fmt::format("--duration={}", longest_drill() / 1s), "--quiet",
                                 "--json", dir_ / tag} +
                                urls);
  }
  // On a busy machine leaf-load starts late. If this clock started before its own, the errors of
  // one fault would be blamed on the fault before it.
  wait_until("both loads have begun", [&] {
    return node(0).metric(R"(leafd_tag_ids_issued_total{tag="busy"})") > 1 &&
           node(0).metric(R"(leafd_tag_ids_issued_total{tag="buffered"})") > 1;
  });
  began_ = Clock::now();
  wait_for_reservations();
}

void Drill::inject(const std::string& name, const std::function<void()>& fault,
                   const std::function<void()>& repair) {
  // leaf-load counts errors in slices of time, from its own start. With a pause on each side of
  // this moment, no slice is shared between faults.
  std::this_thread::sleep_for(longest_drill() / 2000 + 125ms);
  const double began = std::chrono::duration<double>(Clock::now() - began_).count();
  std::this_thread::sleep_for(200ms + random_() % 100 * 1ms);
  fault();
  const Time writable = Clock::now();
  for (const Node& node : nodes_) node.wait_for_status(segment_route + "probe", 200);
  faults_.push_back(
      {name, began, Clock::now() - writable, std::exchange(has_killed_nodes_, false)});
  repair();
  wait_for_reservations();
}

void Drill::restart_node(int index, bool loses_state) {
  has_killed_nodes_ = true;
  node(index).kill();
  if (loses_state) node(index).lose_state();
  node(index).start();
}

void Drill::restart_all_without_state(const std::function<void()>& while_they_are_down) {
  has_killed_nodes_ = true;
  for (Node& node : nodes_) node.kill();
  for (const Node& node : nodes_) node.lose_state();
  while_they_are_down();
  for (Node& node : nodes_) node.start();
}

double Drill::lifts() const {
  double lifts = 0;
  for (const Node& node : nodes_) {
    lifts += node.metric(R"(leafd_guard_events_total{kind="rewind"})") +
             node.metric(R"(leafd_guard_events_total{kind="failover"})");
  }
  return lifts;
}

void Drill::wait_for_reservations() {
  const auto next_busy_id = [](const Node& node) {
    const Response reply = node.draw("busy");
    return reply.status == 200 ? reply.ids().at(0) : 0;
  };
  std::vector<std::int64_t> goals;
  for (const Node& node : nodes_) {
    node.wait_for_status(segment_route + "probe", 200);
    // Further than the ranges of all nodes reach.
    goals.push_back(next_busy_id(node) + 400'000);
  }
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    wait_until("a node reserves again", [&] { return next_busy_id(nodes_[i]) > goals[i]; });
  }
  // `buffered` seldom refills, so it is lifted only by a node's next listing.
  wait_until("every stamp matches", [&] {
    const Result<std::vector<TagRow>> rows = tags_->list();
    return rows && std::ranges::none_of(*rows, &Stamp::is_mismatch, &TagRow::stamp);
  });
}

void Drill::finish() {
  struct Row {
    int faults = 0;
    std::map<std::string, std::int64_t> errors;
    Duration slowest_recovery{};
    bool killed_nodes = false;
  };
  std::map<std::string, Row> rows;
  for (const Fault& fault : faults_) {
    Row& row = rows[fault.name];
    ++row.faults;
    row.killed_nodes = fault.killed_nodes;
    row.slowest_recovery = std::max(row.slowest_recovery, fault.recovery);
  }
  std::map<std::string, load::Results> results;
  for (auto& [tag, process] : loads_) {
    CHECK_FALSE(process.has_ended());
    process.signal(SIGTERM);
    CHECK(process.wait() == 0);
    results[tag] = must(load::from_json_text(must(read_file(dir_ / tag))));
    INFO(process.output());
    CHECK(results[tag].duplicates == 0);
    CHECK(results[tag].out_of_order == 0);
    std::size_t latest = 0;
    for (const load::Slice& slice : results[tag].timeline) {
      while (latest + 1 < faults_.size() && faults_[latest + 1].began_seconds <= slice.at_seconds)
        ++latest;
      rows[faults_.at(latest).name].errors[tag] += slice.errors;
    }
  }
  for (auto& [name, row] : rows) {
    // Only the callers of a dead node may fail while there are IDs in the buffer.
    INFO(name);
    if (!row.killed_nodes) CHECK(row.errors["buffered"] == 0);
    fmt::print("| {} | {} | {} | {} | {} | {} ms |\n", setup_, name, row.faults,
               row.errors["buffered"], row.errors["busy"], row.slowest_recovery / 1ms);
  }
  fmt::print("checked {} IDs through {} faults\n", results["busy"].ids + results["buffered"].ids,
             faults_.size());
  std::fflush(stdout);
}

bool is_writable(const SqlServer& server) {
  MysqlUrl url = server.url("ids");
  url.timeout = 1s;
  return static_cast<bool>(
      mysql::Session(url).execute("REPLACE INTO heartbeat VALUES (1, RAND())"));
}

void check_conflicting_writers(const SqlServer& first, const std::vector<std::uint16_t>& ports) {
  create_tables(first.url("ids"));
  first.run({"INSERT INTO ids.leaf_alloc (biz_tag, step) VALUES ('order', 1)"});
  std::deque<Node> nodes;
  for (const std::uint16_t port : ports) {
    nodes.emplace_back(
        set({"db=" + url_text({port}, "ids"), "segment.strict_order=true", "segment.wait_ms=30000",
             fmt::format("db_single_statements={}", port == ports.back())}));
  }
  const std::vector<IdList> drawn = in_parallel(static_cast<int>(nodes.size()), [&](int node) {
    IdList ids(500);
    for (std::int64_t& id : ids) id = nodes[node].next_id("order");
    return ids;
  });
  CHECK(count_duplicates(drawn) == 0);
  for (const Node& node : nodes) CHECK_THAT(node.log(), !has("lifted"));
  CHECK_THAT(run_leafd(set({"db=" + url_text(ports, "ids"), "segment.source=stub"})).output,
             has("multi-primary"));
}

}  // namespace leafd::test
