#include "schemes/segment/guarded_source.h"

#include "schemes/segment/failover.h"
#include "simulation/fake_store.h"
#include "support/catch.h"

namespace leafd::test {
namespace {

// Lets a test put an event in the middle of a refill.
class InterruptedStore final : public FakeStore {
 public:
  using FakeStore::FakeStore;

  // Each of these runs once.
  std::function<void()> between_statements;
  std::function<void()> after_read;
  std::function<void()> after_lift;
  std::function<void()> before_reservation;

  Result<std::vector<std::optional<TagRow>>> find(std::span<const std::string> tags) override {
    pauses_ = 0;
    auto rows = FakeStore::find(tags);
    run(after_read);
    return rows;
  }

  PerTag<std::monostate> lift(std::span<const Lift> lifts) override {
    auto outcomes = FakeStore::lift(lifts);
    run(after_lift);
    return outcomes;
  }

  PerTag<std::optional<Range>> reserve(std::span<const Claim> claims) override {
    run(before_reservation);
    return FakeStore::reserve(claims);
  }

 private:
  static void run(std::function<void()>& event) {
    if (event) std::exchange(event, {})();
  }

  void let_others_run() override {
    if (++pauses_ == 2) run(between_statements);
  }

  int pauses_ = 0;
};

// One thread of a node.
struct GuardedThread {
  Result<Grant> refill(const std::string& tag = "a") const {
    const Refill refill{.tag = tag, .began = {}, .previous = {}, .traffic = {.waiting = 1}};
    return source->refill({&refill, 1}).front();
  }
  std::int64_t first_id() const { return must(refill()).range.first; }

  std::shared_ptr<Protection> protection;
  std::shared_ptr<InterruptedStore> store;
  std::shared_ptr<RangeSource> source = with_guard([this] { return store; }, protection)();
};

struct GuardedSourceFixture {
  GuardedSourceFixture() { database.contents.rows["a"] = {"a", 1, 10}; }

  GuardedThread new_node() {
    const auto clock = [this] { return database.unix_us; };
    return new_thread(std::make_shared<Protection>(SegmentOptions{.safety_gap = 1000},
                                                   std::make_shared<Marks>(), events, clock));
  }
  GuardedThread new_thread(const std::shared_ptr<Protection>& protection) {
    return {protection, std::make_shared<InterruptedStore>(database, keeps_stamps)};
  }

  TagRow& row() { return database.contents.rows.at("a"); }
  // All else stays as it is.
  void rewind(Rewind kind, std::int64_t max_id) {
    FakeDatabase::Contents backup = database.contents;
    backup.rows.at("a").max_id = max_id;
    database.rewind(kind, backup);
    database.pass(2s);
  }

  FakeDatabase database;
  GuardEvents events;
  bool keeps_stamps = true;
};

}  // namespace

TEST_CASE_METHOD(GuardedSourceFixture, "a mark of the released node meets a stamp with no gap") {
  row().max_id = 500;
  if (GENERATE(false, true)) {
    database.contents.stamps["a"].stamp = {.after_loss = true, .renewal = 77, .covered = 20};
  }
  const Mark old = must(decode_marks({encode_header({}), R"(["a",500,1,false])"})).marks.at("a");
  const GuardedThread node = new_node();
  node.protection->marks->vouch("a", old.max_id, old.origin, old.renewal);
  const Grant grant = must(node.refill());
  CHECK(grant.range.first == 500);
  CHECK(grant.row.losses == 0);
  CHECK(database.stamp("a").match == Stamp::Match::current);
}

TEST_CASE_METHOD(GuardedSourceFixture, "a gap that would cross id_limit refuses the tag") {
  row().options.id_limit = 900;
  CHECK(new_node().first_id() == 1);
  rewind(Rewind::reload, 1);
  const Result<Grant> refused = new_node().refill();
  REQUIRE(refused.failed_with(ErrorCode::store_behind));
  CHECK_THAT(refused.error().detail, has("leafd recover"));
  CHECK(row().max_id == 1);

  row().options.safety_gap = 100;
  CHECK(new_node().first_id() == 101);
}

TEST_CASE_METHOD(GuardedSourceFixture, "a node lifts once more, to its own mark plus the gap") {
  const GuardedThread node = new_node();
  row().max_id = 490;
  CHECK(node.first_id() == 490);
  rewind(Rewind::reload, 100);
  CHECK(new_node().first_id() == 1100);

  const Grant grant = must(node.refill());
  CHECK(grant.range.first == 1500);
  CHECK(grant.row.losses > 0);
  CHECK(node.first_id() == 1510);
  CHECK(new_node().first_id() == 1520);
}

TEST_CASE_METHOD(GuardedSourceFixture, "a lift between the counter and its stamp is no new loss") {
  const GuardedThread slow = new_node();
  const GuardedThread quick = new_node();
  CHECK(slow.first_id() == 1);
  rewind(Rewind::reload, 1);
  slow.store->between_statements = [&] { CHECK(quick.first_id() == 1001); };
  CHECK(slow.first_id() == 1011);
  CHECK(quick.first_id() == 1021);
}

TEST_CASE_METHOD(GuardedSourceFixture, "an answer from before a failover costs no second gap") {
  const GuardedThread worker = new_node();
  const GuardedThread lister = new_thread(worker.protection);
  CHECK(worker.first_id() == 1);
  worker.store->after_read = [&] {
    rewind(Rewind::promotion, 11);
    must(lister.source->list());
  };
  CHECK(worker.first_id() < 2000);
}

TEST_CASE_METHOD(GuardedSourceFixture, "a failover while one tag is lifted spares no other tag") {
  database.contents.rows["b"] = {"b", 1, 10};
  const GuardedThread node = new_node();
  must(node.refill("b"));
  CHECK(node.first_id() == 1);
  database.contents.rows.at("b").max_id = 1;
  node.store->after_lift = [&] {
    CHECK(new_node().first_id() == 11);
    rewind(Rewind::promotion, 11);
  };

  std::array<Refill, 2> refills;
  refills[0].tag = "a";
  refills[1].tag = "b";
  const Result<Grant> grant = node.source->refill(refills).front();
  CHECK((!grant || grant->range.first > 1000));
  CHECK(node.first_id() > 1000);
}

TEST_CASE_METHOD(GuardedSourceFixture, "without stamps, a lift that is undone is made again") {
  keeps_stamps = false;
  const GuardedThread node = new_node();
  CHECK(node.first_id() == 1);
  rewind(Rewind::promotion, 11);
  node.store->after_lift = [&] { rewind(Rewind::snapshot, 11); };
  CHECK(node.first_id() > 1000);
}

TEST_CASE_METHOD(GuardedSourceFixture, "only an explicit FALSE turns off a floor that was seen") {
  const GuardedThread node = new_node();
  row().options.clock_floor = true;
  must(node.source->list());

  // For a while the floor is refused.
  row().options.id_limit = 1000;
  must(node.source->list());
  row().options = {};
  CHECK(must(node.refill()).row.is_floored);

  row().options.clock_floor = false;
  CHECK_FALSE(must(node.refill()).row.is_floored);
  row().options = {};
  CHECK_FALSE(must(node.refill()).row.is_floored);
}

TEST_CASE_METHOD(GuardedSourceFixture,
                 "a floored tag waits out the skew, and then takes the past") {
  row().options.clock_floor = true;
  const GuardedThread node = new_node();
  const Grant paused = must(node.refill());
  CHECK(paused.range.count == 0);
  CHECK(paused.pause == 1s + 1us);
  database.pass(2s);
  CHECK(must(node.refill()).range == Range{floor_time(database.unix_us) - 10, 10});
}

TEST_CASE_METHOD(GuardedSourceFixture, "a floored tag that went back makes every node wait") {
  row().options.clock_floor = true;
  const GuardedThread blind = new_node();
  const GuardedThread witness = new_node();
  must(blind.refill());
  must(witness.refill());
  database.pass(2s);
  REQUIRE(must(witness.refill()).range.count > 0);
  row().max_id = 1;
  CHECK(must(witness.refill()).pause > 1s);
  CHECK(must(blind.refill()).pause > 1s);
}

TEST_CASE_METHOD(GuardedSourceFixture, "a floored claim that was delayed takes no old IDs") {
  row().options.clock_floor = true;
  const GuardedThread node = new_node();
  must(node.refill());
  database.pass(2s);
  node.store->before_reservation = [&] { database.pass(5s); };
  CHECK(must(node.refill()).range.count == 0);
}

TEST_CASE_METHOD(GuardedSourceFixture, "a loss on one ticket server does not spoil the other") {
  const GuardedThread first = new_node();
  const GuardedThread second = new_node();
  must(first.refill());
  second.protection->marks->count_loss("a");
  const auto both = with_failover({[&] { return first.source; }, [&] { return second.source; }})();

  // The cache goes by the highest count that it has been told.
  const std::int64_t losses = must(both->list()).back().losses;
  CHECK(losses > 0);
  CHECK(must(GuardedThread{nullptr, nullptr, both}.refill()).row.losses == losses);
}

}  // namespace leafd::test
