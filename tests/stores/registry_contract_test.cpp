// What every WorkerRegistry promises. A new one adds a test case that calls these checks.

#include "schemes/snowflake/lease_keeper.h"
#include "stores/mysql/backend.h"
#include "stores/sqlite/backend.h"
#include "stores/zookeeper/backend.h"
#include "support/catch.h"
#include "support/sql_server.h"
#include "support/zookeeper_server.h"

namespace leafd::test {
namespace {

using snowflake::LeaseKeeper;
using snowflake::Roster;
using snowflake::WorkerRegistry;

// Each call stands for another process. Those with the same number have the same address.
using RegistryOpener = std::function<std::unique_ptr<WorkerRegistry>(int node)>;

const std::string leaf_bits = to_string(snowflake::leaf_layout);

void check_storing(WorkerRegistry& registry) {
  CHECK(must(registry.read()).layout.empty());
  must(registry.enrol(leaf_bits));
  must(registry.enrol("another"));
  const Roster first = must(registry.read());
  CHECK(first.layout == leaf_bits);
  CHECK(std::abs(first.clock_ms - unix_ms()) < patience / 1ms);

  LeaseKeeper keeper({}, registry, Moment::now, int64_max);
  must(keeper.renew(5000));
  const snowflake::Lease lease = must(keeper.lease());
  const snowflake::WorkerRow held = must(registry.read()).rows.at(lease.worker);
  CHECK(held.token == int64_max);
  CHECK(held.ceiling_ms == lease.ceiling_ms);
  CHECK(held.expires_ms > first.clock_ms);

  must(keeper.release(lease.ceiling_ms - 4000));
  const snowflake::WorkerRow freed = must(registry.read()).rows.at(lease.worker);
  CHECK(freed.token == 0);
  CHECK(freed.ceiling_ms == lease.ceiling_ms - 4000);

  LeaseKeeper other({.layout = snowflake::uid_layout}, registry, Moment::now, 2);
  CHECK(other.renew(5000).failed_with(ErrorCode::layout_mismatch));
}

void check_one_writer_wins(const RegistryOpener& open) {
  const std::array registries{open(0), open(0)};
  for (const std::int64_t token : {10, 20}) {
    const std::array rosters{must(registries[0]->read()), must(registries[1]->read())};
    const std::int64_t worker = rosters[0].assigned.value_or(5);
    std::optional<snowflake::WorkerRow> old;
    if (rosters[0].rows.contains(worker)) old = rosters[0].rows.at(worker);
    CHECK(must(registries[0]->replace(worker, old, {token, token, 0, -7})));
    CHECK_FALSE(must(registries[1]->replace(worker, old, {token + 1, token, 0, 0})));
    CHECK(must(registries[1]->read()).rows.at(worker).clock_offset_ms == -7);
  }
}

void check_starting_at_once(const RegistryOpener& open) {
  const std::vector<IdList> workers = in_parallel(8, [&](int node) {
    const auto registry = open(node + 1);
    LeaseKeeper keeper({}, *registry, Moment::now, 1024LL * (node + 1));  // All try one id first.
    wait_until("there is a lease", [&] { return static_cast<bool>(keeper.renew(5000)); });
    return IdList{must(keeper.lease()).worker};
  });
  CHECK(count_duplicates(workers) == 0);
}

void check_shared_registry(const RegistryOpener& open) {
  check_storing(*open(0));
  check_one_writer_wins(open);
  check_starting_at_once(open);
}

}  // namespace

TEST_CASE("the static registry keeps the contract") {
  snowflake::StaticRegistry registry(7);
  check_storing(registry);
}

TEST_CASE("the SQLite registry keeps the contract") {
  const TempDir dir;
  StoreOptions options;
  options.state_dir = dir.path();
  options.owns_state_dir = true;
  const BackendPointer backend = must(sqlite::open_backend("sqlite:", options));
  check_shared_registry([&](int) { return must(backend->open_registry("snowflake")); });
}

TEST_CASE("the registry of an SQL server keeps the contract", "[sql][pg][contract]") {
  const Database db;
  const StoreOptions options;
  check_shared_registry([&](int) {
    return must(must(open_database(db.url_text(), options))->open_registry("snowflake"));
  });
}

TEST_CASE("the ZooKeeper registry keeps the contract", "[zookeeper]") {
  const std::string hosts = "127.0.0.1:" + std::to_string(ZookeeperServer::shared().port());
  const std::string scheme = GENERATE("snowflake", "uid");
  check_shared_registry([&](int node) {
    const HostPort address{"10.0.0.1", static_cast<std::uint16_t>(8000 + node)};
    return must(
        zookeeper::open_backend({hosts, "contract-" + scheme, address})->open_registry(scheme));
  });
}

TEST_CASE("more starts than there are worker ids reuse them, each above its last holder", "[sql]") {
  const Database db;
  const StoreOptions options;
  const BackendPointer backend = must(mysql::open_backend(db.url_text(), options));
  const RegistryPointer registry = must(backend->open_registry("snowflake"));
  std::map<std::int64_t, std::int64_t> last_issued_ms;
  snowflake::Options keeping;
  if (are_programs_sanitized()) keeping.layout.worker_bits = 6;
  for (int start = 1; start <= keeping.layout.workers() + 1; ++start) {
    LeaseKeeper keeper(keeping, *registry, Moment::now, start);
    must(keeper.renew(5000));
    const snowflake::Lease lease = must(keeper.lease());
    REQUIRE(lease.floor_ms >= last_issued_ms[lease.worker]);
    must(keeper.release(last_issued_ms[lease.worker] = lease.ceiling_ms - 1000));
  }
  CHECK(last_issued_ms.rbegin()->first < keeping.layout.workers());
}

}  // namespace leafd::test
