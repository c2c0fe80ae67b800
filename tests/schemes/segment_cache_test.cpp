#include "schemes/segment/segment_cache.h"

#include <deque>
#include <future>

#include "support/catch.h"

namespace leafd::test {
namespace {

const Error outage{ErrorCode::store_unavailable, "it is down"};

// The test plays the store and the clock.
struct CacheFixture {
  using Outcome = std::optional<Result<Ids>>;

  explicit CacheFixture(bool auto_create = false) : creates_tags(auto_create) {}

  // Filled in when the request is answered.
  const Outcome& draw(const std::string& tag, std::int64_t count = 1) {
    Outcome& outcome = outcomes.emplace_back();
    cache.draw_at(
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
    TagChanges changes;
    for (const std::string& name : names)
      changes.rows.push_back({.name = name, .max_id = 1, .step = 10});
    cache.for_each_tag([&](const std::string& name, const CachedTag& /*tag*/) {
      if (std::ranges::count(names, name) == 0) changes.deleted.push_back(name);
    });
    cache.note_changes(changes, now);
    cache.finish_listing({}, now);
  }

  static std::int64_t first_of(const Outcome& outcome) { return must(must(outcome)).at(0).first; }

  const bool creates_tags;
  const SegmentOptions options{
      .auto_create = creates_tags, .auto_create_limit = 3, .max_waiting = 200};
  SegmentCache cache{options};
  Time now = Time() + 1h;
  std::deque<Outcome> outcomes;
  std::vector<Refill> batch;
  const TagRow floored{.name = "a", .max_id = 1, .step = 10, .is_floored = true};
};

struct AutoCreateFixture : CacheFixture {
  AutoCreateFixture() : CacheFixture(/*auto_create=*/true) {}
};

}  // namespace

TEST_CASE_METHOD(CacheFixture, "a listed tag reserves nothing until it is used") {
  list({"a"});
  CHECK(cache.check_key("a"));
  CHECK(begin_batch().empty());
}

TEST_CASE_METHOD(CacheFixture, "a tag is named as a problem just as long as it would be refused") {
  using Names = std::vector<std::string>;
  list({"a", "b"});
  for (const char* tag : {"a", "b", "unknown"}) {
    draw(tag);
    fail(begin(), outage);
  }
  CHECK(cache.counter_names() == Names{"a", "b"});

  list({"a"});
  CHECK(cache.counter_names() == Names{"a"});

  pass(1min);
  draw("a");
  grant(begin(), 1, 10);
  CHECK(cache.counter_names().empty());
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

TEST_CASE_METHOD(CacheFixture, "waits lead to advice, unless a larger step would not have helped") {
  const auto advice = [&] { return must(cache.status_of("a")).advised_step; };
  const auto wait_for_range = [&](std::int64_t first, std::int64_t size) {
    draw("a", 10);
    const Refill refill = begin();
    pass(10ms);
    grant(refill, first, size);
  };
  wait_for_range(1, 10);
  draw("a", 10);
  fail(begin(), outage);
  pass(500ms);
  grant(begin(), 11, 10);
  CHECK(advice() == 0);

  wait_for_range(21, 10);
  CHECK(advice() > 10);
  wait_for_range(31,
                 1'000'000);  // Ranges have grown by themselves, and a new step would undo that.
  CHECK(advice() == 0);
}

TEST_CASE_METHOD(CacheFixture,
                 "a preload waits out an outage but no refusal, and a repair is noticed") {
  list({"a"});
  CHECK_FALSE(cache.preload("a"));
  fail(begin(), outage);
  CHECK_FALSE(cache.preload("a"));
  pass(500ms);
  fail(begin(), {ErrorCode::exhausted, "it is used up"});
  CHECK(cache.preload("a"));

  pass(1s);
  list({"a"});
  CHECK(begin_batch().empty());
  cache.note_changes({std::vector<TagRow>{{"a", 1, 10, {.id_limit = 500}}}}, now);
  CHECK(begin_batch() == "a");
}

TEST_CASE_METHOD(CacheFixture, "a floored tag gathers a raised step in parts") {
  draw("a");
  finish(begin(), {{1, 100}, floored});
  TagRow raised = floored;
  raised.step = 1000;
  cache.note_changes({std::vector{raised}}, now);
  finish(begin(), {{101, 600}, raised});
  finish(begin(), {{701, 600}, raised});
  CHECK(begin_batch().empty());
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
  CHECK(cache.check_key("old"));
  cache.begin_listing();
  cache.note_changes({.deleted = {"old", "new"}}, began);
  CHECK_FALSE(cache.check_key("old"));
  CHECK(cache.check_key("new"));
  CHECK(cache.begin_listing() == std::vector<std::string>{"new", "old"});  // It may be gone by now.
}

// The row may have changed back since, and no digest would show that.
TEST_CASE_METHOD(CacheFixture, "a tag whose tuning a listing has changed is listed again") {
  list({"a"});
  CHECK(cache.begin_listing().empty());
  const auto listed_again = [&](const TagRow& row) {
    cache.note_changes({.rows = {row}}, now);
    return cache.begin_listing() == std::vector<std::string>{"a"};
  };
  CHECK(listed_again({.name = "a", .max_id = 1, .step = 10, .options = {.strict_order = true}}));
  CHECK(listed_again({.name = "a", .max_id = 1, .step = 10}));
  CHECK(listed_again({.name = "a", .max_id = 1, .step = 20}));
  CHECK_FALSE(listed_again({.name = "a", .max_id = 1000, .step = 20}));
}

TEST_CASE_METHOD(CacheFixture, "a node is ready while it has a store or buffered IDs") {
  cache.finish_listing(outage, now);
  CHECK_FALSE(cache.status().health);
  list({"a"});
  CHECK(cache.status().health);
  draw("a");
  grant(begin(), 1, 2);
  cache.finish_listing(outage, now);
  CHECK(cache.status().health);
  draw("a");
  CHECK_FALSE(cache.status().health);
}

TEST_CASE_METHOD(AutoCreateFixture, "only the latest deleted tags are remembered") {
  for (const char* name : {"a", "b", "c", "d"}) list({name});
  list({});
  draw("a");
  CHECK(begin().may_create);
  draw("b");
  CHECK_FALSE(begin().may_create);
}

TEST_CASE_METHOD(AutoCreateFixture, "a deleted tag is not created again") {
  list({"deleted"});
  list({});
  draw("deleted");
  CHECK_FALSE(begin().may_create);
  draw("new");
  CHECK(begin().may_create);
}

TEST_CASE_METHOD(CacheFixture, "a strict tag also serves those who came while its row was read") {
  list({"a"});
  const Outcome& first = draw("a");
  const Refill refill = begin();
  const Outcome& during_reading = draw("a", 2);
  CHECK(refill.include_waiters() == 3);
  const Outcome& during_reservation = draw("a");
  finish(refill, {{.first = 1, .count = 10}, {"a", 1, 10, {.strict_order = true}}});
  CHECK(first.has_value());
  CHECK(during_reading.has_value());
  CHECK_FALSE(during_reservation.has_value());
}

TEST_CASE_METHOD(CacheFixture,
                 "a strict tag serves nobody from a reservation that began before they came") {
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

TEST_CASE_METHOD(CacheFixture, "unknown names have their own batch, and their turn") {
  list({"a"});
  draw("a");
  draw("new");
  std::set<std::string> batches;
  for (int i = 0; i < 2; ++i) {
    if (*batches.insert(begin_batch()).first != "a") continue;
    draw("a");
    finish(batch.at(0), {{.first = 1, .count = 1}, {"a", 1, 10, {.strict_order = true}}});
  }
  CHECK(batches == std::set<std::string>{"a", "new"});
}

TEST_CASE_METHOD(CacheFixture, "a lowered limit reaches buffered IDs, and those on their way") {
  draw("a", 20);
  grant(begin(), 1, 100);
  const Refill standby = begin();
  pass(1ms);
  cache.note_changes({std::vector<TagRow>{{"a", 101, 10, {.id_limit = 30}}}}, now);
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
  const TagRow lifted{.name = "a", .max_id = 5000, .step = 10, .lifts = 1};
  cache.note_changes({std::vector{lifted}}, now);
  CHECK_FALSE(cache.try_draw("a", 1));
  grant(standby, 101, 100);
  CHECK_FALSE(cache.try_draw("a", 1));
  finish(begin(), {{5000, 100}, lifted});
  CHECK(first_of(draw("a")) == 5000);
}

TEST_CASE_METHOD(CacheFixture, "a stamp that a restore has taken back spoils no range") {
  cache.note_changes({{{.name = "a", .max_id = 1, .step = 10, .lifts = 9}}}, now);
  pass(1ms);
  const Outcome& waiter = draw("a");
  grant(begin(), 1, 100);
  CHECK(first_of(waiter) == 1);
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

TEST_CASE_METHOD(CacheFixture, "a deleted tag's buffer no longer makes the node ready") {
  draw("a");
  grant(begin(), 1, 100);
  list({});
  cache.finish_listing(outage, now);
  CHECK_FALSE(cache.status().health);
}

TEST_CASE_METHOD(CacheFixture, "a request for one tag does not wait while another tag is locked") {
  list({"busy", "free"});
  draw("free");
  grant(begin(), 1, 100);

  // A completion runs under its tag's lock, so this holds that lock until the other thread is done.
  std::future<bool> other;
  const auto draw_on_other_thread = [&](const Result<Ids>& /*ids*/) {
    other = std::async(std::launch::async, [&] {
      return cache.try_draw("free", 50).has_value() && cache.status().health;
    });
    CHECK(other.wait_for(patience) == std::future_status::ready);
  };
  cache.draw_at("busy", 1, draw_on_other_thread, now);
  grant(begin(), 1, 100);
  CHECK(other.get());
}

TEST_CASE("IDs rise and never repeat while other threads delete, list and report their tags") {
  SegmentCache cache({.auto_create = true});
  constexpr int tags = 4;
  std::array<std::atomic<std::int64_t>, tags> counters{};
  std::atomic<int> callers_left = tags;

  const auto refill = [&] {
    for (const Refill& due : cache.begin_refills(Clock::now())) {
      const Range range{counters.at(std::stoi(due.tag)).fetch_add(10), 10};
      std::this_thread::yield();
      cache.finish_refill(due, Grant{range, {due.tag, range.first, 10}}, Clock::now());
    }
  };
  const auto list_one_tag = [&](int tag) {
    cache.note_changes({{{std::to_string(tag), 1, 10}}, {std::to_string((tag + 1) % tags)}},
                       Clock::now());
    cache.ring_alarms(Clock::now());
  };
  const auto call = [&] {
    std::array<IdList, tags> drawn;
    for (int i = 0; i < 3000; ++i) {
      const auto answer = std::make_shared<std::promise<Result<Ids>>>();
      cache.draw_at(
          std::to_string(i % tags), 1,
          [answer](Result<Ids> ids) { answer->set_value(std::move(ids)); }, Clock::now());
      if (const Result<Ids> ids = answer->get_future().get())
        append(ids->front(), drawn.at(i % tags));
    }
    --callers_left;
    return drawn;
  };

  std::array<std::array<IdList, tags>, tags> drawn;  // By caller, and then by tag.
  in_parallel(tags + 4, [&](int thread) {
    if (thread < tags) drawn.at(thread) = call();
    for (int round = 0; thread >= tags && callers_left > 0; ++round, std::this_thread::yield()) {
      if (thread == tags) list_one_tag(round / 50 % tags);
      if (thread == tags + 1)
        cache.for_each_tag([](const auto& name, auto& tag) { tag.status(name); });
      if (thread > tags + 1) refill();
    }
    return IdList();
  });
  std::int64_t total = 0;
  for (int tag = 0; tag < tags; ++tag) {
    std::vector<IdList> of_tag;
    for (const auto& of_caller : drawn) {
      CHECK(rises(of_tag.emplace_back(of_caller.at(tag))));
      total += std::ssize(of_tag.back());
    }
    CHECK(count_duplicates(of_tag) == 0);
  }
  CHECK(total > 0);
  CHECK(cache.status().issued == total);
  CHECK(cache.totals().waiting == 0);
}

}  // namespace leafd::test
