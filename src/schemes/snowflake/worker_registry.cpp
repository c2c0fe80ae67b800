#include "schemes/snowflake/worker_registry.h"

#include "base/clock.h"

namespace leafd::snowflake {
namespace {

class StaticRegistry final : public WorkerRegistry {
 public:
  explicit StaticRegistry(std::int64_t worker) { roster_.assigned = worker; }

  Status enrol(const std::string& layout) override {
    if (roster_.layout.empty()) roster_.layout = layout;
    return {};
  }

  Result<Roster> read() override {
    roster_.clock_ms = unix_ms();
    return roster_;
  }

  Result<bool> replace(std::int64_t worker, const std::optional<WorkerRow>& /*old*/,
                       const WorkerRow& row) override {
    roster_.rows[worker] = row;
    return true;
  }

 private:
  Roster roster_;
};

class GuardedRegistry final : public WorkerRegistry {
 public:
  GuardedRegistry(std::unique_ptr<WorkerRegistry> registry, guard::Guard& guard)
      : registry_(std::move(registry)), gate_(guard) {}

  Status enrol(const std::string& layout) override { return registry_->enrol(layout); }

  Result<Roster> read() override {
    Roster roster = TRY(registry_->read());
    const guard::StandingPointer standing = TRY(gate_.pass(registry_->answer()));
    const guard::Origin& origin = standing->origin;
    roster.lost_until_ms =
        std::max(origin.lost_until_ms, origin.open.value_or(guard::Break()).opened_ms);
    roster.is_loss_uncertain = standing->access.failed_with(ErrorCode::store_unavailable);
    return roster;
  }

  Result<bool> replace(std::int64_t worker, const std::optional<WorkerRow>& old,
                       const WorkerRow& row) override {
    const guard::Answer checked = registry_->answer();
    const bool is_written = TRY(registry_->replace(worker, old, row));
    if (!is_written || row.token == 0) return is_written;
    // Another node may have taken the id after the reading, in a commit that has been lost since.
    // That goes for a renewal too, because the lease may have run out meanwhile.
    TRY(registry_->read());
    return registry_->answer() == checked;
  }

 private:
  const std::unique_ptr<WorkerRegistry> registry_;
  guard::Gate gate_;
};

}  // namespace

std::unique_ptr<WorkerRegistry> static_registry(std::int64_t worker) {
  return std::make_unique<StaticRegistry>(worker);
}

std::unique_ptr<WorkerRegistry> with_guard(std::unique_ptr<WorkerRegistry> registry,
                                           guard::Guard& guard) {
  return std::make_unique<GuardedRegistry>(std::move(registry), guard);
}

}  // namespace leafd::snowflake
