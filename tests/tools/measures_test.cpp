#include <random>
#include <set>

#include "load/recorder.h"
#include "load/reply.h"
#include "load/report.h"
#include "load/verdict.h"
#include "support/catch.h"

namespace leafd::test {
namespace {

// The results of a run in which each target got its reply, all on one connection.
load::Results results_of_replies(const std::vector<std::pair<std::string, std::string>>& replies) {
  const load::Plan plan;
  load::Recorder recorder(plan);
  load::LastIds last_ids;
  std::int64_t number = 0;
  for (const auto& [target, body] : replies) {
    const load::Route route("node", target);
    recorder.note_reply({&route, ++number, 0}, body, last_ids, 0);
  }
  load::Results results = recorder.final_results();
  load::judge(results, {});
  return results;
}

}  // namespace

TEST_CASE("each profile schedules as many requests as its rates add up to") {
  using Shape = load::Profile::Shape;
  const auto due_before = [](const load::Profile& profile, double seconds) {
    std::int64_t index = 0;
    while (profile.arrival(index) < seconds - 1e-9) ++index;
    return index;
  };
  CHECK(due_before({.duration = 10, .rate = 100}, 10) == 1000);

  const load::Profile ramp{.shape = Shape::ramp, .duration = 10, .rate = 100, .peak = 300};
  CHECK(due_before(ramp, 5) == 750);
  CHECK(due_before(ramp, 10) == 2000);
  CHECK(due_before({.shape = Shape::ramp, .duration = 10, .rate = 300, .peak = 100}, 5) == 1250);

  const load::Profile spike{Shape::spike, 10, 100, 5000, 2, 3};
  CHECK(due_before(spike, 2) == 200);
  CHECK(due_before(spike, 5) == 15'200);
  CHECK(due_before(spike, 10) == 15'700);
}

TEST_CASE("percentiles are right to within a hundredth") {
  load::Histogram histogram;
  for (int ms = 1; ms <= 1000; ++ms) histogram.add(ms);
  const double share = GENERATE(0.5, 0.99, 1.0);
  CHECK(histogram.percentile(share) >= share * 1000);
  CHECK(histogram.percentile(share) <= share * 1010);
}

TEST_CASE("the set of IDs agrees with std::set") {
  std::mt19937_64 random(1);
  load::IdSet compact;
  std::set<std::uint64_t> plain;
  for (int i = 0; i < 10'000; ++i) {
    const std::uint64_t id = (random() % 4 << 61) + random() % 3000;
    REQUIRE(compact.insert(id) == plain.insert(id).second);
  }
}

TEST_CASE("duplicates count per path, and order per connection") {
  const load::Plan plan;
  load::Recorder recorder(plan);
  const load::Route a("node", "/a?count=2");
  const load::Route b("node", "/b?count=2");
  load::LastIds first;
  load::LastIds second;
  recorder.note_reply({&a}, "5\n6\n", first, 0);
  recorder.note_reply({&b}, "5\n6\n", first, 0);
  recorder.note_reply({&a}, "1\n2\n", second, 0);
  CHECK(recorder.results().duplicates + recorder.results().out_of_order == 0);

  recorder.note_reply({&a}, "3\n4\n", first, 0);
  CHECK(recorder.results().out_of_order == 1);
  recorder.note_reply({&a}, "6\n10\n", second, 0);
  CHECK(recorder.results().duplicates == 1);
  CHECK(recorder.results().out_of_order == 1);
  for (const char* body : {"8", "-1\n-2\n", "<html>\n</html>"})
    recorder.note_reply({&a}, body, first, 0);
  CHECK(recorder.results().errors == 3);
}

TEST_CASE("two replies are judged by their scheme, counter and key") {
  const std::string uuid = "0190163d-8694-739b-aea5-966c26f8ad91";
  const std::string duplicate = "1 duplicate ID";
  const std::string changed = "a key got another serial 1 time";
  const std::string wrong = "1 request failed, which is more than --max-errors";
  const std::vector<std::array<std::string, 5>> cases{
      {"code/get/a", "G-7X", "code/get/a", "G-7Y", ""},
      {"code/get/a", "G-7X", "code/get/a?format=json", R"({"ids":["G-7X"]})", duplicate},
      {"code/get/a", "007", "code/get/a", "7", ""},
      {"code/get/a", "G-7X", "code/get/a", "<html>", wrong},
      {"uuid/get/v4", uuid, "uuid/get/v4", uuid, duplicate},
      {"snowflake/get/{n}", "7", "snowflake/get/{n}", "7", duplicate},
      {"segment/get/{n}", "7", "segment/get/{n}", "7", ""},
      {"segment/get/a", "7", "segment/get/a", "OK", wrong},
      {"segment/get/a?key=k", "7", "segment/get/%61?key=k&series=s", "7", duplicate},
      {"segment/get/a", "7", "segment/get/a?format=ranges&count=3",
       R"({"ranges":[{"first":"3","count":3,"stride":2}]})", duplicate},
      {"serial/get/a", "A1", "serial/get/a", "A1", duplicate},
      {"serial/get/a?key=k+1", "A1", "serial/get/a?key=k%201", "A1", ""},
      {"serial/get/a?key={n}", "A1", "serial/get/a?key={n}", "A1", duplicate},
      {"serial/get/a?key=k", "A1", "serial/get/a?key=k&date=2027-01-01", "A2", changed},
      {"serial/get/a?key=k", "A1", "serial/get/b?key=k", "B1", ""},
      {"serial/get/a?key=k&series=x", "X1", "serial/get/a?key=k&series=y", "Y1", ""},
      {"serial/get/a?key={n}&series=x", "1", "serial/get/a?key={n}&series=y", "1", duplicate},
      {"other/{n}", "7", "other/{n}", "7", duplicate},
  };
  for (const auto& [first, first_reply, second, second_reply, failure] : cases) {
    const load::Results results =
        results_of_replies({{"/api/" + first, first_reply}, {"/api/" + second, second_reply}});
    const std::string targets = fmt::format("{} and {}", first, second);
    const std::string expected = failure;
    INFO(targets);
    CHECK(results.failure == expected);
  }
}

TEST_CASE("a slow spike fails a run whose own p99 is low, unless it is in the warm-up") {
  load::Plan plan;
  plan.profile = {load::Profile::Shape::spike, 1000, 1, 5, 1, 1};
  plan.warmup = GENERATE(0, 2);
  load::Recorder recorder(plan);
  const load::Route route("node", "/a");
  load::LastIds last_ids;
  for (int i = 0; i < 1000; ++i) {
    const double due = i;
    recorder.note_reply({&route, i, due}, std::to_string(i), last_ids,
                        due + (i == 1 ? 0.5 : 0.001));
  }
  recorder.end_slice(1000);
  load::Results results = recorder.final_results();
  load::judge(results, {0, 100});
  CHECK(results.p99_ms < 100);
  CHECK(results.failure ==
        (plan.warmup > 0 ? "" : "p99 is 500.0 ms (spike), which is above --max-p99"));
  CHECK(results.phases.at(0).outcome == "held");
  CHECK(results.phases.at(1).outcome == (plan.warmup > 0 ? "held" : "missed"));
}

TEST_CASE("the tables of a report are bounded, add up, and start with the worst") {
  load::Breakdown tags;
  for (int i = 0; i < 100; ++i) {
    tags.note(std::to_string(i), i + 1, "");
    tags.note("failing", 1, "cause " + std::to_string(i));
  }
  const std::vector<load::Share> rows = tags.rows();
  REQUIRE(rows.size() == load::Breakdown::most_rows);
  CHECK(rows[0].name == "failing");
  CHECK(rows[0].errors_by_cause.size() == 25);
  CHECK(rows[0].errors_by_cause.at("other") == 76);
  CHECK(rows[1].name == "99");
  CHECK(rows.back().name == "(82 others)");
  CHECK(rows.back().requests == 82);
  CHECK(rows.back().max_ms == 82);
}

TEST_CASE("a failure's cause is leafd's code, and never other text from the server") {
  CHECK(load::cause_of({409, "", R"({"code":"exhausted"})"}) == "exhausted");
  CHECK(load::cause_of({0, "timeout", ""}) == "timeout");
  for (const char* body : {"<html>", "[]", R"({"code":7})", R"({"code":"a\nPassed"})"})
    CHECK(load::cause_of({502, "", body}) == "HTTP 502");
}

TEST_CASE("names stay text in the report") {
  load::Results run;
  run.name = "<script>{}";
  run.seconds = 1;
  run.tags.emplace_back().name = "<script>\nforged";
  CHECK_THAT(load::text_report(std::vector{run}), has("forged") && !has("\nforged"));
  CHECK_THAT(load::html_report(std::vector{run}), has("&#60;script&#62;{}") && !has("<script"));
}

}  // namespace leafd::test
