#pragma once

#include "schemes/segment/guard.h"
#include "simulation/fake_database.h"

namespace leafd::test {

// One connection to a FakeDatabase. As it stands it is instant and never fails: a subclass adds the
// delays and the faults.
class FakeStore : public RangeStore {
 public:
  // Without stamps it is like SQLite or Redis, or like MySQL to a node that knows nothing of them.
  FakeStore(FakeDatabase& database, bool keeps_stamps)
      : database_(database), keeps_stamps_(keeps_stamps) {}

  Status ping() override { return {}; }
  Status create(const std::string& /*tag*/, std::int64_t /*step*/) override { return {}; }
  Result<std::vector<TagRow>> list() override;
  Result<std::vector<std::optional<TagRow>>> find(std::span<const std::string> tags) override;
  PerTag<std::optional<Range>> reserve(std::span<const Claim> claims) override;
  PerTag<std::monostate> lift(std::span<const Lift> lifts) override;
  Status write_stamps(std::span<const TagRow> rows) override;
  StoreView view() const override { return view_; }

 protected:
  enum class Fate { answered, lost_request, lost_reply, late_commit };

  virtual Fate next_fate() { return Fate::answered; }
  virtual bool is_locked(const std::string& /*tag*/) { return false; }
  // A call blocks, so other things happen before, between and after its statements.
  virtual void let_others_run() {}

  // These make a write, now or after the caller has given up on it.
  virtual std::optional<Range> commit(const Claim& claim) { return database_.reserve(claim); }
  virtual void commit(const Lift& lift, const FakeDatabase::Table& read) {
    database_.lift(lift, read);
  }
  virtual void commit_late(const Claim& /*claim*/) {}
  virtual void commit_late(const Lift& /*lift*/, const FakeDatabase::Table& /*read*/) {}

 private:
  // A call is begin(), its first statement, go_on(), any second statement, and end().
  bool begin();
  bool go_on();
  void end();
  void add_stamp(TagRow& row);

  FakeDatabase& database_;
  const bool keeps_stamps_;
  Fate fate_ = Fate::answered;
  std::int64_t restarts_ = -1;  // Those of the database, when this connection was made.
  std::int64_t connection_ = 0;
  FakeDatabase::Table read_;
  StoreView view_;
};

}  // namespace leafd::test
