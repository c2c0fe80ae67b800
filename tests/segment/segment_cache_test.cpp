#include "segment/segment_cache.h"

#include <deque>

#include "support/catch.h"

namespace leafd::test {
namespace {

const Error outage{ErrorCode::store_unavailable, "it is down"};

// The test plays the store and the clock.
struct CacheFixture {
  using Outcome = std::optional<Result<Ids>>;

  // Filled in when the request is answered.
  const Outcome& draw(const std::string& tag, std::int64_t count = 1) {
    Outcome& outcome = outcomes.emplace_back();
    cache.draw(
        tag, count, [&outcome](Result<Ids> ids) { outcome = std::move(ids); }, now);
    return outcome;
  }

  Refill begin() {
    const std::vector<Refill> refills = cache.begin_refills(now);
    REQUIRE(refills.size() == 1);
    return refills.front();
  }
  // The tags of the next batch.
  std::string begin_batch() {
    std::string tags;
    for (const Refill& refill : batch = cache.begin_refills(now)) tags += refill.tag;
    return tags;
  }

  void finish(const Refill& refill, const Grant& grant) { cache.finish_refill(refill, grant, now); }
  void grant(const Refill& refill, std::int64_t first, std::int64_t count) {
    cache.finish_refill(refill, Grant{{.first = first, .count = count}, {refill.tag, first, 10}},
                        now);
  }
  void fail(const Refill& refill, const Error& error) { cache.finish_refill(refill, error, now); }

  void pass(Duration time) {
    now += time;
    cache.ring_alarms(now);
  }

  void list(const std::vector<std::string>& names) {
    pass(1ms);
    for (const std::string& name : names) {
      cache.note_rows(std::vector<TagRow>{{.name = name, .max_id = 1, .step = 10}}, now);
    }
    cache.finish_listing({}, now);
  }

  static std::int64_t first_of(const Outcome& outcome) { return must(must(outcome)).at(0).first; }

  SegmentOptions options{.max_waiting = 200};
  SegmentCache cache{options};
  Time now = Time() + 1h;
  std::deque<Outcome> outcomes;
  std::vector<Refill> batch;
  const TagRow floored{.name = "a", .max_id = 1, .step = 10, .is_floored = true};
};

}  // namespace

TEST_CASE_METHOD(CacheFixture, "a listed tag reserves nothing until it is used") {
  list({"a"});
  CHECK(cache.knows("a"));
  CHECK(begin_batch().empty());
}

TEST_CASE_METHOD(CacheFixture, "waiters share one refill, and are served in order of arrival") {
  const Outcome& first = draw("a", 3);
  const Outcome& second = draw("a", 4);
  const Refill refill = begin();
  CHECK(refill.traffic.waiting == 7);
  const Outcome& third = draw("a");
  CHECK(begin_batch().empty());

  grant(refill, 1, 100);
  CHECK(first_of(first) == 1);
  CHECK(first_of(second) == 4);
  CHECK(first_of(third) == 8);
}

TEST_CASE_METHOD(CacheFixture, "small requests cannot starve a large one") {
  draw("a");
  grant(begin(), 1, 100);
  const Outcome& large = draw("a", 500);
  const Refill refill = begin();
  CHECK(cache.try_draw("a", 99));
  draw("a");
  grant(refill, 101, refill.traffic.waiting);
  CHECK(first_of(large) == 101);
}

TEST_CASE_METHOD(CacheFixture, "a tag whose callers wait is refilled before a standby") {
  draw("warm", 50);
  grant(begin(), 1, 100);
  draw("cold");
  CHECK(begin().tag == "cold");
  CHECK(begin().tag == "warm");
}

TEST_CASE_METHOD(CacheFixture, "a waiter fails at its deadline, and a late range is kept") {
  const Outcome& waiter = draw("a");
  const Refill refill = begin();
  pass(options.wait - 1ms);
  CHECK_FALSE(waiter);
  pass(1ms);
  CHECK(must(waiter).failed_with(ErrorCode::store_unavailable));
  grant(refill, 1, 100);
  CHECK(first_of(draw("a")) == 1);
}

TEST_CASE_METHOD(CacheFixture, "failed refills back off, up to a bound, and never give up") {
  list({"a"});
  draw("a");
  std::vector<Duration> pauses;
  for (int failures = 0; failures < 50; ++failures) {
    fail(begin(), outage);
    const Time failed_at = now;
    while (!cache.may_have_refill() && now < failed_at + 1min) pass(1ms);
    pauses.push_back(now - failed_at);
  }
  CHECK(std::is_sorted(pauses.begin(), pauses.end()));
  CHECK(pauses.front() < pauses.back());
  CHECK(pauses.back() <= 1s);
}

TEST_CASE_METHOD(CacheFixture, "a refusal is repeated for a while, and retried only for a caller") {
  list({"a"});
  const Outcome& first = draw("a");
  fail(begin(), {ErrorCode::bad_tag_row, "step 0"});
  CHECK(must(first).failed_with(ErrorCode::bad_tag_row));
  CHECK(must(draw("a")).failed_with(ErrorCode::bad_tag_row));
  pass(1s);
  CHECK(begin_batch().empty());
  draw("a");
  CHECK(begin_batch() == "a");
}

TEST_CASE_METHOD(CacheFixture, "waiting requests are capped") {
  for (int i = 0; i < options.max_waiting; ++i) REQUIRE_FALSE(draw("a"));
  CHECK(must(draw("a")).failed_with(ErrorCode::overloaded));
  pass(options.wait);
  CHECK_FALSE(draw("a"));
}

TEST_CASE_METHOD(CacheFixture, "a flood of unknown names costs few lookups, and hides no new tag") {
  list({});
  int lookups = 0;
  for (int i = 0; i < 10'000; ++i) {
    draw("unknown" + std::to_string(i));
    for (const Refill& refill : cache.begin_refills(now)) {
      ++lookups;
      fail(refill, unknown_tag(refill.tag));
    }
    pass(100us);
  }
  CHECK(lookups <= 125);
  CHECK(cache.next_listing() <= now);
  list({"new"});
  draw("new");
  CHECK(begin().tag == "new");
}

TEST_CASE_METHOD(CacheFixture, "a listing evicts only tags that were gone when it began") {
  list({"old"});
  const Time began = now + 1ms;
  pass(2ms);
  draw("new");
  grant(begin(), 1, 100);

  cache.finish_listing(outage, began);
  CHECK(cache.knows("old"));
  cache.finish_listing({}, began);
  CHECK_FALSE(cache.knows("old"));
  CHECK(cache.knows("new"));
}

TEST_CASE_METHOD(CacheFixture, "a node is ready while it has a store or buffered IDs") {
  CHECK_FALSE(cache.readiness());
  list({"a"});
  CHECK(cache.readiness());
  draw("a");
  grant(begin(), 1, 2);
  cache.finish_listing(outage, now);
  CHECK(cache.readiness());
  draw("a");
  CHECK_FALSE(cache.readiness());
}

TEST_CASE_METHOD(CacheFixture, "a deleted tag is not created again") {
  options.auto_create = true;
  cache = SegmentCache(options);
  list({"deleted"});
  list({});
  draw("deleted");
  CHECK_FALSE(begin().may_create);
  draw("new");
  CHECK(begin().may_create);
}

TEST_CASE_METHOD(CacheFixture,
                 "a strict tag serves nobody from a refill that began before they came") {
  const auto grant_strict = [&](const Refill& refill, std::int64_t first) {
    cache.finish_refill(
        refill,
        Grant{{.first = first, .count = 10}, {refill.tag, first, 10, {.strict_order = true}}}, now);
  };
  const Outcome& early = draw("a");
  const Refill refill = begin();
  const Outcome& late = draw("a");
  grant_strict(refill, 1);
  CHECK(first_of(early) == 1);
  CHECK_FALSE(late);
  grant_strict(begin(), 50);
  CHECK(first_of(late) == 50);
  CHECK(begin_batch().empty());
  CHECK_FALSE(cache.try_draw("a", 1));
}

TEST_CASE_METHOD(CacheFixture, "a lowered limit reaches buffered IDs, and those on their way") {
  draw("a", 20);
  grant(begin(), 1, 100);
  const Refill standby = begin();
  pass(1ms);
  cache.note_rows(std::vector<TagRow>{{"a", 101, 10, {.id_limit = 30}}}, now);
  grant(standby, 101, 100);
  CHECK(must(cache.try_draw("a", 10)).at(0) == Range{21, 10});
  CHECK_FALSE(cache.try_draw("a", 1));
}

TEST_CASE_METHOD(CacheFixture, "refills that wait together form one batch") {
  for (const char* tag : {"a", "b", "c"}) draw(tag, 5);
  CHECK(begin_batch() == "abc");
  for (const Refill& refill : batch) grant(refill, 1, 10);
  draw("d");
  CHECK(begin_batch() == "d");
  CHECK(begin_batch() == "abc");
}

TEST_CASE_METHOD(CacheFixture, "a locked row goes alone once, and holds up no other tag") {
  const Error locked{ErrorCode::row_locked, "it is locked"};
  list({"a", "b", "c", "d"});
  for (const char* tag : {"a", "b", "c"}) draw(tag);
  REQUIRE(begin_batch() == "abc");
  fail(batch[0], outage);
  fail(batch[1], locked);
  fail(batch[2], outage);
  pass(100ms);
  draw("d");
  CHECK(begin_batch() == "d");

  const std::array alone{begin(), begin(), begin()};
  CHECK(alone[1].tag == "b");
  for (const Refill& refill : alone) fail(refill, refill.tag == "b" ? locked : outage);
  pass(100ms);
  CHECK(begin_batch() == "abc");
}

TEST_CASE_METHOD(CacheFixture, "a loss drops the buffered IDs, and those on their way") {
  draw("a", 20);
  grant(begin(), 1, 100);
  const Refill standby = begin();
  pass(1ms);
  const TagRow lifted{.name = "a", .max_id = 5000, .step = 10, .losses = 1};
  cache.note_rows({&lifted, 1}, now);
  CHECK_FALSE(cache.try_draw("a", 1));
  grant(standby, 101, 100);
  CHECK_FALSE(cache.try_draw("a", 1));
  finish(begin(), {{5000, 100}, lifted});
  CHECK(first_of(draw("a")) == 5000);
}

TEST_CASE_METHOD(CacheFixture, "a floored tag pauses until the clock has its IDs") {
  const Outcome& waiter = draw("a", 5);
  finish(begin(), {{}, floored, 300ms});
  pass(299ms);
  CHECK(begin_batch().empty());
  pass(1ms);
  const Refill refill = begin();
  CHECK(refill.has_paused);
  finish(refill, {{700, 5}, floored});
  CHECK(first_of(waiter) == 700);

  // A caller does not sit out the pause of a standby range.
  finish(begin(), {{}, floored, 300ms});
  draw("a");
  CHECK(begin_batch() == "a");
}

TEST_CASE_METHOD(CacheFixture, "a floored tag gathers a large request, ahead of small ones") {
  const Outcome& large = draw("a", 250);
  finish(begin(), {{1000, 100}, floored});
  const Outcome& small = draw("a");
  finish(begin(), {{2000, 100}, floored});
  CHECK_FALSE(small);
  CHECK_FALSE(cache.try_draw("a", 1));
  finish(begin(), {{3000, 100}, floored});
  CHECK(must(must(large)) == Ids{{1000, 100}, {2000, 100}, {3000, 50}});
  CHECK(first_of(small) == 3050);
}

}  // namespace leafd::test
