#include "schemes/snowflake/lease_keeper.h"
#include "schemes/snowflake/worker_registry.h"
#include "simulation/fake_store.h"
#include "support/catch.h"

namespace leafd::test {
namespace {

// A node that wants the only worker id of a registry in a guarded store.
struct LeasingNode final : FakeNetwork {
  LeasingNode(FakeDatabase& own_database, std::int64_t token)
      : database(own_database),
        keeper(
            {.layout = {42, 0, 0, 2, 1, 0}}, registry, [this] { return now(); }, token, {},
            &own_guard) {}

  Moment now() const { return {Time(database.unix_us * 1us), database.now_ms()}; }
  void let_others_run() override {
    if (--pauses_until_event == 0) event();
  }

  int pauses_until_event = 0;
  std::function<void()> event;
  FakeDatabase& database;
  FakeNetwork direct;
  guard::Guard own_guard{
      {.address = "node", .version = "test", .clock = [this] { return now().steady; }},
      std::make_unique<guard::Marks>(),
      std::make_unique<FakeRecords>(FakeLink(database, direct)),
      {}};
  FakeRegistry registry{FakeLink(database, *this)};
  snowflake::LeaseKeeper keeper;
};

}  // namespace

TEST_CASE("a worker id that is taken and lost during another node's call is not leased twice") {
  FakeDatabase database;
  LeasingNode quick(database, 1);
  LeasingNode slow(database, 2);
  quick.own_guard.poll();
  slow.pauses_until_event = 5;  // It has enrolled and read the roster, and is about to write.
  if (GENERATE(false, true)) {
    // It renews a lease that has run out, for which it need not enrol.
    slow.pauses_until_event = 0;
    must(slow.keeper.renew(10'000));
    database.pass(11s);
    slow.pauses_until_event = 3;
  }
  slow.event = [&] {
    const FakeDatabase::Contents backup = database.contents;
    must(quick.keeper.renew(10'000));
    database.rewind(Rewind::promotion, backup);
  };
  CHECK_FALSE(slow.keeper.renew(10'000));
  CHECK(quick.keeper.lease());
  CHECK(slow.keeper.lease().value_or(snowflake::Lease()).ends <= slow.now().steady);
}

}  // namespace leafd::test
