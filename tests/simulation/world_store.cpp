// The network between the simulated nodes and their database.

#include "schemes/segment/guarded_source.h"
#include "simulation/fake_store.h"
#include "simulation/world.h"

namespace leafd::test {

class World::Store final : public FakeStore {
 public:
  Store(World& world, const Life& life, bool keeps_stamps)
      : FakeStore(world.database_, keeps_stamps), world_(world), life_(life) {}

  Result<std::vector<TagRow>> list() override {
    has_listed_last = true;
    return watch([&] { return FakeStore::list(); });
  }

  Result<std::vector<std::optional<TagRow>>> find(std::span<const std::string> tags) override {
    has_listed_last = false;
    return watch([&] { return FakeStore::find(tags); });
  }

  PerTag<std::optional<Range>> reserve(std::span<const Claim> claims) override {
    PerTag<std::optional<Range>> ranges = watch([&] { return FakeStore::reserve(claims); });
    if (ranges || world_.sabotage_ != Sabotage::serve_unconfirmed) return ranges;
    std::vector<Result<std::optional<Range>>> hoped_for;
    for (const Claim& claim : claims)
      hoped_for.emplace_back(std::optional(Range{claim.lowest, claim.count}));
    return hoped_for;
  }

  StoreView view() const override {
    const StoreView view = FakeStore::view();
    // A node that sees no change has no reason to wait.
    if (world_.sabotage_ == Sabotage::no_floor_wait) return {.origin = 1, .unix_us = view.unix_us};
    return view;
  }

  bool has_listed_last = false;

 private:
  template <typename Call>
  std::invoke_result_t<Call> watch(Call call) {
    const std::int64_t clock_steps = world_.oracle_.clock_steps(life_.node);
    std::invoke_result_t<Call> answer = call();
    if (answer && !life_.has_ended) world_.oracle_.note_answer(life_.node, clock_steps);
    return answer;
  }

  Fate next_fate() override {
    if (life_.has_ended) return Fate::lost_request;
    if (!world_.has_faults_ || !world_.one_in(16)) return Fate::answered;
    return std::array{Fate::lost_request, Fate::lost_reply, Fate::late_commit}.at(world_.below(3));
  }

  bool is_locked(const std::string& /*tag*/) override {
    return world_.has_faults_ && world_.one_in(50);
  }

  void let_others_run() override {
    world_.let_others_run();
    world_.oracle_.note_call(life_.node);
  }

  std::optional<Range> commit(const Claim& claim) override {
    return world_.commit(life_.node, claim);
  }

  void commit(const Lift& lift, const FakeDatabase::Table& read) override {
    world_.commit(life_.node, lift, read);
  }

  void commit_late(const Claim& claim) override {
    world_.late_commits_.emplace_back([&world = world_, claim] { world.commit(no_node, claim); });
  }

  void commit_late(const Lift& lift, const FakeDatabase::Table& read) override {
    world_.late_commits_.emplace_back(
        [&world = world_, lift, read] { world.commit(no_node, lift, read); });
  }

  World& world_;
  const Life& life_;
};

void World::connect(Life& life, Thread& thread) {
  const bool reads_stamps = life.node != node_without_stamps_ && sabotage_ != Sabotage::no_stamp;
  thread.store = std::make_shared<Store>(*this, life, has_stamps_ && reads_stamps);
  thread.source = with_guard([&] { return thread.store; }, life.protection)();
}

// A listing raises no mark while a dump may be loading, or if it has to look into a loss.
Result<std::vector<TagRow>> World::list_through(Thread& thread, bool& raises_marks) {
  Result<std::vector<TagRow>> rows = thread.source->list();
  raises_marks = thread.store->has_listed_last && !thread.store->view().is_settling;
  return rows;
}

std::optional<Range> World::commit(int writer, const Claim& claim) {
  const std::optional<Range> range = database_.reserve(claim);
  if (!range) return range;
  // The oracle must still know when a stamp would have shown a loss.
  if (sabotage_ == Sabotage::no_stamp) database_.contents.stamps[claim.tag].table = database_.table;
  oracle_.note_reservation(writer, claim.tag, *range);
  if (!loading_) backups_.push_back(database_.contents);
  return range;
}

void World::commit(int writer, const Lift& lift, const FakeDatabase::Table& read) {
  if (!database_.contents.rows.contains(lift.tag)) return;
  database_.lift(lift, read);
  oracle_.note_lift(writer, lift.tag, read);
  expect(oracle_.is_within_one_gap(lift.tag) || sabotage_ != Sabotage::none, "one gap per restore");
  if (!loading_) backups_.push_back(database_.contents);
}

}  // namespace leafd::test
