#pragma once

#include <random>

#include "base/error.h"
#include "base/range.h"
#include "schemes/snowflake/options.h"

namespace leafd::snowflake {

// The sole right to one worker id, for the times above the floor and up to the ceiling.
struct Lease {
  std::int64_t worker = 0;
  std::int64_t floor_ms = 0;
  std::int64_t ceiling_ms = 0;
  Time ends = long_ago;  // From then on, another node may hold the worker id.
};

// Makes rising IDs within a lease. The clock only suggests their times, so no clock can make it
// repeat one. It does no I/O and reads no clock. Not thread-safe.
class Generator {
 public:
  // All its IDs will bear times above `floor_ms`.
  Generator(Options options, std::int64_t floor_ms, std::uint32_t seed);

  void set_lease(const std::optional<Lease>& lease);
  const std::optional<Lease>& lease() const { return lease_; }

  // Nothing if the lease or the clock does not allow so many now.
  std::optional<Ids> take(std::int64_t count, Moment now);

  // Fails if no wait would help such a request.
  Status could_take(std::int64_t count, Moment now) const;
  bool lease_covers(std::int64_t count, Moment now) const;

  // How far ahead of the clock the ceiling should be, with `demand` IDs waited for.
  std::int64_t reach_ms(std::int64_t demand, Moment now) const;
  // No ID so far bears a later time.
  std::int64_t latest_ms() const { return time_of(next_ - 1); }

 private:
  // A slot is a tick and a sequence number: an ID without its worker.
  std::int64_t first_slot_after(std::int64_t time_ms) const;
  std::int64_t first_slot(Moment now) const;
  std::int64_t time_of(std::int64_t slot) const;
  std::int64_t horizon_ms(Moment now) const;

  const Options options_;
  const Layout layout_ = options_.layout;
  std::minstd_rand random_;
  std::optional<Lease> lease_;
  std::int64_t floor_ms_;
  std::int64_t next_;  // The lowest slot that is still to be had.
};

}  // namespace leafd::snowflake
