// How a simulated node is put together, and the network between it and the database.

#include "schemes/snowflake/worker_registry.h"
#include "simulation/fake_store.h"
#include "simulation/world.h"

namespace leafd::test {

class World::Network final : public FakeNetwork {
 public:
  Network(World& world, Life& life, bool is_guard)
      : world_(world), life_(life), is_guard_(is_guard) {}

  Fate next_fate() override {
    if (life_.has_ended) return Fate::lost_request;
    if (!world_.has_faults || !world_.one_in(24)) return Fate::answered;
    return std::array{Fate::lost_request, Fate::lost_reply, Fate::late_commit}.at(world_.below(3));
  }

  bool is_locked() override { return world_.has_faults && world_.one_in(50); }

  void let_others_run() override {
    world_.pass((1 + world_.below(200)) * 1us);
    life_.is_in_guard = is_guard_;
    world_.during_call();
    life_.is_in_guard = false;
  }

  void delay(const std::function<void()>& write) override {
    world_.late_commits.emplace_back([this, write] {
      world_.is_commit_late_ = true;
      write();
      world_.is_commit_late_ = false;
      note_commit();
    });
  }

  void note_commit() override {
    world_.oracle_.note_leases();
    world_.after_commit();
  }

  void note_added(const std::string& tag) override { world_.note_added(tag); }

  void note_reserved(const std::string& tag, const Range& range) override {
    world_.trace("node {} reserves {} of {} from {}", writer(), range.count, tag, range.first);
    world_.oracle_.note_reserved(writer(), tag, range);
    if (world_.defence == Defence::clock_floor)
      world_.floor_oracle_.note_reserved(writer(), tag, range);
  }

  void note_lifted(const Lift& lift) override {
    world_.trace("node {} lifts {} to {}", writer(), lift.tag, lift.to);
    ++world_.skips[lift.tag];
    world_.oracle_.note_lifted(writer(), lift.tag);
    world_.floor_oracle_.note_lifted(writer(), lift.tag);
  }

  void note_closure() override { world_.oracle_.note_closure(/*is_by_operator=*/false); }

  void note_heartbeat(const guard::Heartbeat& heartbeat) override {
    const std::optional<guard::Origin>& origin = world_.database.contents.origin;
    world_.trace("node {} writes {} {} in epoch {}", life_.node,
                 heartbeat.report ? "report" : "heartbeat", heartbeat.presence.sequence,
                 heartbeat.presence.epoch);
    if (!world_.is_commit_late_) life_.beat_committed_at = world_.now_;
    if (!heartbeat.report || !origin || heartbeat.report->epoch != origin->epoch) return;
    Oracle::Told told = life_.told_at_end.value_or(world_.oracle_.told(life_.node));
    told.heartbeat.node = heartbeat.presence.node;  // It may not have had a heartbeat yet.
    world_.oracle_.note_report(told);
  }

 private:
  int writer() const { return world_.is_commit_late_ ? no_node : life_.node; }

  World& world_;
  Life& life_;
  const bool is_guard_;
};

class World::Store final : public FakeStore {
 public:
  Store(World& world, Life& life) : FakeStore(world.connect(life)), world_(world), life_(life) {}

  Result<TagReading> list() override {
    return watch([&] { return FakeStore::list(); });
  }

  Result<TagReading> find(std::span<const std::string> tags) override {
    TagReading reading = TRY(watch([&] { return FakeStore::find(tags); }));
    for (TagRow& row : reading.rows) {
      if (world_.sabotage_ == Sabotage::no_stamps) row.stamp.highest = 0;
    }
    return reading;
  }

  Result<Reserved> reserve(std::span<const Claim> claims) override {
    Result<Reserved> ranges = watch([&] { return FakeStore::reserve(claims); });
    if (ranges || world_.sabotage_ != Sabotage::serve_unconfirmed) return ranges;
    std::vector<Result<std::optional<Range>>> hoped_for;
    for (const Claim& claim : claims)
      hoped_for.emplace_back(std::optional(Range{claim.lowest, claim.count}));
    return Reserved{hoped_for, last_view_};
  }

 private:
  template <typename Call>
  std::invoke_result_t<Call> watch(Call call) {
    const std::int64_t clock_steps = world_.floor_oracle_.clock_steps(life_.node);
    std::invoke_result_t<Call> answer = call();
    if (answer && !life_.has_ended) world_.floor_oracle_.note_answer(life_.node, clock_steps);
    // A node that sees no change has no reason to wait.
    if (answer && world_.sabotage_ == Sabotage::no_floor_wait) answer->view.answer = {.server = 1};
    if (answer) last_view_ = answer->view;
    return answer;
  }

  StoreView last_view_;
  World& world_;
  const Life& life_;
};

class World::Records final : public FakeRecords {
 public:
  Records(World& world, Life& life)
      : FakeRecords(world.connect(life, /*is_guard=*/true)), world_(world), life_(life) {}

  Result<guard::Reading> read() override {
    read_at_ = world_.now_;
    guard::Reading store = TRY(FakeRecords::read());
    const Sabotage sabotage = world_.sabotage_;
    if (sabotage == Sabotage::never_durable) store.server.is_durable = false;
    if (sabotage == Sabotage::blind_to_reloads && store.origin) {
      store.server.copied_ms = 0;
      store.origin->members[0].copies = store.server.instance.copies;
    }
    if (sabotage == Sabotage::no_roster && store.origin && store.origin->open) {
      store.origin->open->nodes.clear();
      for (guard::Heartbeat& row : store.nodes) {
        if (row.report) row.report->memory.peers.clear();
      }
    }
    return store;
  }

  Status write_stamps(guard::Kind kind, const guard::Stamps& stamps) override {
    if (world_.sabotage_ == Sabotage::empty_reports && kind == guard::Kind::tag) return {};
    return FakeRecords::write_stamps(kind, stamps);
  }

  Status write_heartbeat(const guard::Heartbeat& heartbeat) override {
    guard::Heartbeat written = heartbeat;
    if (written.report && world_.sabotage_ == Sabotage::anyone_is_witness) {
      written.report->has_run_since = true;
      written.report->memory.seen_ms = written.presence.at_ms;
    }
    TRY(FakeRecords::write_heartbeat(written));
    if (heartbeat.report || life_.has_ended) return {};
    Oracle::Told& told = world_.oracle_.told(life_.node);
    told.heartbeat = heartbeat.presence;
    told.beat_at = life_.beat_committed_at;
    told.looked_at = read_at_;
    told.has_run_since = true;
    return {};
  }

 private:
  World& world_;
  const Life& life_;
  Time read_at_;
};

FakeLink World::connect(Life& life, bool is_guard) {
  return {database, *life.networks.emplace_back(std::make_unique<Network>(*this, life, is_guard))};
}

void World::start(int node) {
  if (is_running(node)) return;
  trace("node {} starts", node);
  Life& life = *lives_.emplace_back(std::make_unique<Life>(node, options));
  nodes_.at(node).life = &life;
  oracle_.told(node) = nodes_.at(node).state.told;
  oracle_.told(node).has_run_since = false;
  start_guard(life, nodes_.at(node).state.knowledge);

  const auto clock = [this, node] { return database.unix_us + leads_us_.at(node); };
  const RangeSourceFactory open_source =
      store_sources([&] { return std::make_shared<Store>(*this, life); },
                    std::make_shared<Protection>(options, *life.guard, events_, clock));
  life.lister.source = open_source();
  for (Thread& worker : life.workers) worker.source = open_source();
  if (defence == Defence::records) start_serials_and_leases(life);
}

void World::start_guard(Life& life, const guard::Knowledge& knowledge) {
  guard::Guard::Options settings{.address = std::to_string(life.node),
                                 .version = "test",
                                 .has_serials = defence == Defence::records,
                                 .clock = [this] { return now_; },
                                 .unix_ms = [this] { return database.now_ms(); },
                                 .random = [this] { return random_(); }};
  if (settings.has_serials) settings.serials = {simulated_serial};
  auto records = options.marks_only ? nullptr : std::make_unique<Records>(*this, life);
  guard::TagTable tags = records ? records->tag_table() : guard::TagTable();
  life.guard = std::make_unique<guard::Guard>(settings, marks_from(knowledge), std::move(records),
                                              std::move(tags));
  life.guard->set_listing_wakeup([&life] { life.wants_listing = true; });
}

void World::start_serials_and_leases(Life& life) {
  life.context.tables = std::make_unique<FakeSerialTables>(connect(life));
  life.context.guard = life.guard.get();
  life.context.clock = [this] { return now_; };
  life.context.unix_ms = [this] { return database.now_ms(); };
  life.counter = std::make_unique<serial::SerialCounter>(simulated_serial, format_, life.context);

  life.registry = std::make_unique<FakeRegistry>(connect(life));
  std::int64_t& saved_ms = nodes_.at(life.node).state.ceiling_ms;
  const auto save = [&life, &saved_ms](std::int64_t ceiling_ms) {
    if (!life.has_ended) saved_ms = ceiling_ms;
    return Status();
  };
  life.generator = std::make_unique<snowflake::Generator>(lease_options_, saved_ms,
                                                          static_cast<std::uint32_t>(random_()));
  life.keeper = std::make_unique<snowflake::LeaseKeeper>(
      lease_options_, *life.registry, [this, &life] { return moment_of(life.node); },
      std::ssize(lives_), snowflake::SavedCeiling{saved_ms, save},
      sabotage_ == Sabotage::unguarded_registry ? nullptr : life.guard.get());
}

// The product saves its marks before it acts on them, so the disk has what the memory has.
World::StateDirectory World::copy_state(int node) {
  const Node& own = nodes_.at(node);
  if (own.life == nullptr) return own.state;
  return {own.life->guard->marks().knowledge(), oracle_.told(node), own.state.ceiling_ms};
}

void World::kill(int node) {
  Node& own = nodes_.at(node);
  if (own.life == nullptr) return;
  trace("node {} ends", node);
  own.state = copy_state(node);
  own.life->told_at_end = own.state.told;
  std::exchange(own.life, nullptr)->has_ended = true;
}

void World::stop(int node) {
  Life* life = nodes_.at(node).life;
  if (life == nullptr || is_inside_call) return;
  // No thread of the node may run while it stops.
  const std::function<void()> others = std::exchange(during_call, [] {});
  if (life->keeper) std::ignore = life->keeper->release(life->generator->latest_ms());
  life->guard->sign_off();
  during_call = others;
  kill(node);
}

void World::replace_state(int node, StateDirectory state) {
  kill(node);
  trace("node {} gets a state with heartbeat {}", node, state.told.heartbeat.sequence);
  state.told.is_old_copy = true;
  nodes_.at(node).state = std::move(state);
  floor_oracle_.note_state_lost(node);
}

}  // namespace leafd::test
