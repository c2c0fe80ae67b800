#include "api/problems.h"
#include "support/catch.h"

namespace leafd::test {
namespace {

const Error store_down{ErrorCode::store_unavailable, "the store is down"};

Moment at_second(std::int64_t second) {
  return {Time() + second * 1s, second * 1000};
}

std::vector<std::string> open_names(api::Problems& record, std::int64_t second) {
  std::vector<std::string> names;
  for (const api::Problem& problem : record.list({}, at_second(second))) {
    if (!problem.is_cleared) names.push_back(problem.name);
  }
  return names;
}

}  // namespace

TEST_CASE("a refusal is a problem for a minute, or until its name is served") {
  api::Problems record;
  for (const char* name : {"a", "b"})
    record.note_refusal({"segment", name}, /*is_known=*/true, store_down, at_second(0));
  record.note_refusal({"segment", "b"}, /*is_known=*/true, store_down, at_second(30));
  record.note_success({"code", "a"});
  record.note_success({"segment", "a", /*is_read_only=*/true});
  CHECK(open_names(record, 60) == std::vector<std::string>{"b", "a"});
  CHECK(open_names(record, 61) == std::vector<std::string>{"b"});
  CHECK(record.list({}, at_second(61)).at(0).since_ms == 0);

  record.note_success({"segment", "b"});
  CHECK(open_names(record, 62).empty());
  CHECK(record.counts().at({"segment", "store_unavailable"}) == 3);
}

TEST_CASE(
    "an outage of a scheme that takes any name outlasts invented tags, and ends with any success") {
  api::Problems record;
  const api::Problems::Subject job{"lock", "job-1", false, /*is_any_name=*/true};
  record.note_refusal(job, /*is_known=*/false, store_down, at_second(0));
  record.note_refusal({"lock", "held", false, true}, false, {ErrorCode::lock_held, "no"},
                      at_second(0));
  record.note_success({"segment", "job-1"});
  CHECK(open_names(record, 0).size() == 2);
  record.note_success({"lock", "job-2"});
  CHECK(open_names(record, 0) == std::vector<std::string>{"held"});

  record.note_refusal(job, /*is_known=*/false, store_down, at_second(1));
  for (int i = 0; i < 100; ++i) {
    for (int again = 0; again < 5; ++again)
      record.note_refusal({"segment", std::to_string(i)}, false, {ErrorCode::unknown_tag, "no"},
                          at_second(2));
  }
  CHECK(open_names(record, 3).at(0) == "job-1");
}

TEST_CASE("a standing problem keeps its start, and is listed once") {
  api::Problems record;
  const api::Problem standing{"segment", "a", store_down};
  record.list({standing}, at_second(5));
  record.note_refusal({"segment", "a"}, /*is_known=*/true, store_down, at_second(9));
  const std::vector<api::Problem> listed = record.list({standing, standing}, at_second(10));
  REQUIRE(listed.size() == 1);
  CHECK(listed[0].since_ms == 5000);
  CHECK(listed[0].refusals == 1);
}

TEST_CASE(
    "a full record keeps failures before callers' mistakes, and frequent ones before others") {
  api::Problems record;
  record.note_refusal({"segment", "failing"}, /*is_known=*/true, store_down, at_second(0));
  for (int i = 0; i < 2; ++i)
    record.note_refusal({"segment", "typo"}, /*is_known=*/false, store_down, at_second(0));
  for (int i = 0; i < 1000; ++i) {
    const std::string name = std::to_string(i);
    record.note_refusal({"segment", name}, /*is_known=*/true, bad_request("no"), at_second(1));
    record.note_refusal({"code", name}, /*is_known=*/false, store_down, at_second(1));
  }
  const std::vector<std::string> names = open_names(record, 2);
  CHECK(names.size() == 1 + 2 * api::Problems::most_of_other_kinds);
  CHECK(std::ranges::count(names, "failing") == 1);
  CHECK(std::ranges::count(names, "typo") == 1);
}

}  // namespace leafd::test
