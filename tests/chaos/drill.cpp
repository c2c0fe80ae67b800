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
  return 350s + 300s * rounds(1);
}

Drill::Drill(std::string setup, const SqlServer& primary, const std::vector<std::uint16_t>& ports,
             const Args& settings)
    : setup_(std::move(setup)) {
  create_tables(primary.url("ids"));
  primary.run({"CREATE TABLE heartbeat (id INT PRIMARY KEY, at CHAR(36))",
               "INSERT INTO leaf_alloc (biz_tag, step) VALUES ('busy', 50000), ('buffered', "
               "100000), ('probe', 1), ('coupon', 100)",
               "INSERT INTO leaf_tag_option (biz_tag, max_step, strict_order) VALUES ('busy', "
               "50000, NULL), ('probe', NULL, TRUE)"},
              "ids");
  database_ = must(open_database(url_text(ports, "ids"), store_options_));
  tags_ = must(database_->open_counters())();
  flags_ = set(
      Args{
          "db=" + url_text(ports, "ids"), "segment.refresh_seconds=1", "threads=1",
          fmt::format(
              R"(code.formats=[{{"name": "coupon", "tag": "coupon", "length": 16, "key_file": "{}"}}])",
              dir_.write("key", "0123456789abcdef0123456789abcdef")),
          R"(serial.formats=[{"name": "bill", "store": "db", "keyed": true, "period": "never", "width": 9}])"} +
      settings);
  Args urls;
  for (int i = 0; i < 3; ++i) {
    const Node& node = nodes_.emplace_back(flags_);
    for (const char* tag : {"busy", "buffered"}) node.wait_for_status(segment_route + tag, 200);
    urls.push_back(fmt::format("http://127.0.0.1:{}", node.port()));
  }
  for (const auto& [tag, count] :
       std::map<std::string, std::string>{{"busy", "2000"}, {"buffered", "1"}}) {
    loads_.try_emplace(tag, Args{leaf_load_path, "--tag", tag, "--count", count, "--rate=240",
                                 "--timeout=30", fmt::format("--duration={}", longest_drill() / 1s),
                                 "--quiet", "--json", dir_ / tag} +
                                urls);
  }
  // On a busy machine leaf-load starts late. If this clock started before its own, the errors of
  // one fault would be blamed on the fault before it.
  wait_until("both loads have begun", [&] {
    return node(0).metric(R"(leafd_tag_ids_issued_total{tag="busy"})") > 1 &&
           node(0).metric(R"(leafd_tag_ids_issued_total{tag="buffered"})") > 1;
  });
  began_ = Clock::now();
  cashier_.emplace(std::vector{node(0).port(), node(1).port(), node(2).port()});
  wait_for_reservations();
}

void Drill::inject(const std::string& name, const std::function<void()>& fault,
                   const std::function<void()>& repair) {
  // leaf-load counts errors in slices of time, from its own start. With a pause on each side of
  // this moment, no slice is shared between faults.
  std::this_thread::sleep_for(longest_drill() / 2000 + 125ms);
  const double began = std::chrono::duration<double>(Clock::now() - began_).count();
  std::this_thread::sleep_for(200ms + random_() % 100 * 1ms);
  note_counters();
  const int commands_before = commands_;
  fault();
  const Time writable = Clock::now();
  for (const Node& node : nodes_) serve_or_repair([&] { return node.draw("probe"); });
  const Duration recovery = Clock::now() - writable;
  for (const Node& node : nodes_) serve_or_repair([&] { return cashier_->draw_bill(node.port()); });
  faults_.push_back({name, began, recovery, std::exchange(has_killed_nodes_, false),
                     commands_ - commands_before});
  repair();
  wait_for_reservations();
}

void Drill::note_counters() {
  const Result<TagReading> tags = tags_->list();
  for (const TagRow& row : tags ? tags->rows : std::vector<TagRow>())
    highest_[row.name] = std::max(highest_[row.name], row.max_id);
}

void Drill::serve_or_repair(const std::function<Response()>& draw) {
  wait_until("a node serves", [&] {
    const Response reply = draw();
    if (reply.status != 409) return reply.status == 200;
    Args command{"serial", "resume", "bill", "--after", cashier_->tally().last_bill};
    if (reply.body.find("serial resume") == std::string::npos) {
      REQUIRE_THAT(reply.body, has("leafd recover"));
      // The margin is for what the nodes reserved after the operator last looked.
      const Result<TagReading> tags = tags_->list();
      if (!tags) return false;
      std::int64_t lost = 0;
      for (const TagRow& row : tags->rows) lost = std::max(lost, highest_[row.name] - row.max_id);
      command = {"recover", "--skip", std::to_string(lost + 1'000'000), "--apply"};
    }
    const Finished done = run_leafd(command + flags_);
    // A snapshot freezes the server while it is taken, and the operator then tries again.
    if (done.output.find("check that the database is up") != std::string::npos) return false;
    INFO(done.output);
    REQUIRE(done.exit_code == 0);
    ++commands_;
    // A node repeats a refusal for a moment, before it looks again.
    wait_until("the refusal ends", [&] { return draw().status != 409; });
    return false;
  });
}

void Drill::restart_node(int index, bool loses_state) {
  has_killed_nodes_ = true;
  node(index).kill();
  if (loses_state) node(index).lose_state();
  node(index).start();
}

void Drill::restart_all(bool loses_state, const std::function<void()>& while_they_are_down) {
  has_killed_nodes_ = true;
  for (Node& node : nodes_) node.kill();
  for (const Node& node : nodes_) {
    if (loses_state) node.lose_state();
  }
  note_counters();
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
}

void Drill::finish() {
  struct Row {
    int faults = 0;
    int commands = 0;
    std::map<std::string, std::int64_t> errors;
    Duration slowest_recovery{};
    bool killed_nodes = false;
  };
  std::map<std::string, Row> rows;
  for (const Fault& fault : faults_) {
    Row& row = rows[fault.name];
    ++row.faults;
    row.commands += fault.commands;
    row.killed_nodes = fault.killed_nodes;
    row.slowest_recovery = std::max(row.slowest_recovery, fault.recovery);
  }
  std::map<std::string, load::Results> results;
  for (auto& [tag, process] : loads_) {
    CHECK_FALSE(process.has_ended());
    process.signal(SIGTERM);
    // A run that is cut short never passes, so its figures are judged here.
    CHECK(process.wait() == 1);
    results[tag] = must(load::from_json_text(must(read_file(dir_ / tag))));
    INFO(process.output());
    CHECK(results[tag].ids > 0);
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
    fmt::print("| {} | {} | {} | {} | {} | {} | {} ms |\n", setup_, name, row.faults, row.commands,
               row.errors["buffered"], row.errors["busy"], row.slowest_recovery / 1ms);
  }
  const Cashier::Tally tally = cashier_->tally();
  CHECK(tally.repeats == 0);
  CHECK(tally.codes > 0);
  fmt::print("checked {} IDs, {} codes and {} serials through {} faults\n",
             results["busy"].ids + results["buffered"].ids, tally.codes, tally.bills,
             faults_.size());
  std::fflush(stdout);
}

bool is_writable(const SqlServer& server) {
  SqlUrl url = server.url("ids");
  url.timeout = 1s;
  return static_cast<bool>(
      SqlSession(mysql::hosts_of(url)).execute("REPLACE INTO heartbeat VALUES (1, RAND())"));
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
