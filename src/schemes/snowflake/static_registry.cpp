#include "base/clock.h"
#include "schemes/snowflake/worker_registry.h"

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

}  // namespace

std::unique_ptr<WorkerRegistry> static_registry(std::int64_t worker) {
  return std::make_unique<StaticRegistry>(worker);
}

}  // namespace leafd::snowflake
