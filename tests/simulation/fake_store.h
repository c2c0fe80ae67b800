#pragma once

#include "guard/marks.h"
#include "simulation/fake_link.h"

// The stores' interfaces, each on a connection of its own to a FakeDatabase.
namespace leafd::test {

// Marks that are kept in memory only.
inline std::unique_ptr<guard::Marks> marks_from(const guard::Knowledge& knowledge) {
  auto marks = std::make_unique<guard::Marks>();
  marks->change_memory([&](guard::Memory& memory) { memory = knowledge.memory; });
  for (const guard::Kind kind : {guard::Kind::tag, guard::Kind::serial}) {
    for (const auto& entry : knowledge.of(kind))
      marks->change(kind, entry.first, [&](guard::Mark& mark) { mark = entry.second; });
  }
  return marks;
}

class FakeStore : public RangeStore {
 public:
  explicit FakeStore(const FakeLink& link) : link_(link) {}

  Result<TagReading> list() override;
  Result<TagReading> find(std::span<const std::string> tags) override;
  Status add(const TagRow& row) override;
  Result<Reserved> reserve(std::span<const Claim> claims) override;
  Result<std::vector<Status>> lift(std::span<const Lift> lifts) override;

 private:
  StoreView view() const { return {link_.answer, int64_max, link_.answered_us}; }

  FakeLink link_;
};

class FakeRecords : public guard::RecordStore {
 public:
  explicit FakeRecords(const FakeLink& link) : link_(link) {}

  Result<guard::Reading> read() override;
  Status write_origin(const guard::Origin& origin) override;
  Status write_heartbeat(const guard::Heartbeat& heartbeat) override;
  Status delete_nodes(std::span<const std::string> nodes) override;
  Result<guard::Stamps> read_stamps(guard::Kind kind) override;
  Status write_stamps(guard::Kind kind, const guard::Stamps& stamps) override;
  Result<guard::Counters> read_serials() override;

  // It uses the same connection, so this object must outlive it.
  guard::TagTable tag_table();

 private:
  Status read_same_server(const FakeLink::Statement& statement);

  FakeLink link_;
};

// It has no keyed serials, whose counters the rule treats like any other.
class FakeSerialTables final : public serial::Tables {
 public:
  explicit FakeSerialTables(const FakeLink& link) : link_(link) {}

  Result<serial::Reading> read(const std::string& name, const serial::Keys& keys) override;
  Result<serial::StoredFormats> read_formats() override { return {}; }
  Status write_adjustments(const std::string& /*name*/, const std::string& /*text*/) override {
    return {};
  }
  Status amend(const std::string& name, const serial::Reading& basis,
               const serial::CounterRow& counter,
               const std::optional<guard::Stamp>& stamp) override;
  Status bind(const std::string& name, const serial::Reading& basis,
              const serial::CounterRow& counter,
              std::span<const std::string> /*harmless*/) override {
    return amend(name, basis, counter, std::nullopt);
  }
  Result<serial::SeriesRows> take(const serial::Order& order) override;
  Result<std::vector<serial::Entry>> list(const serial::Selection& /*selection*/,
                                          const serial::ListPosition& /*first*/,
                                          std::int64_t /*offset*/,
                                          std::int64_t /*limit*/) override {
    return {};
  }
  Result<serial::SeriesRows> read_series(
      const std::string& /*name*/, const serial::Keys& /*keys*/,
      const std::set<serial::SeriesPeriod>& /*counters*/) override {
    throw std::logic_error("no series are simulated");
  }
  Status raise_series(const std::string& /*name*/, const serial::SeriesRows& /*rows*/) override {
    throw std::logic_error("no series are simulated");
  }

 private:
  FakeLink link_;
};

class FakeRegistry final : public snowflake::WorkerRegistry {
 public:
  explicit FakeRegistry(const FakeLink& link) : link_(link) {}

  Status enrol(const std::string& layout) override;
  Result<snowflake::Roster> read() override;
  Result<bool> replace(std::int64_t worker, const std::optional<snowflake::WorkerRow>& old,
                       const snowflake::WorkerRow& row) override;

 private:
  FakeLink link_;
};

}  // namespace leafd::test
