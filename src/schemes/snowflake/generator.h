#pragma once

#include <random>

#include "base/error.h"
#include "base/range.h"
#include "schemes/snowflake/options.h"

namespace leafd::snowflake {

// The exclusive right to issue IDs with one worker id. Their times must be above `floor_ms`, which
// is the previous holder's ceiling, and at most `ceiling_ms`.
struct Lease {
  std::int64_t worker = 0;
  std::int64_t floor_ms = 0;
  std::int64_t ceiling_ms = 0;
  Time ends = long_ago;  // From then on, another node may hold the worker id.
};

// Generates rising IDs within a lease. It follows the clock where it can, but never goes back
// behind its last ID, so a wrong clock cannot make it repeat one.
//
// It does no I/O and reads no clock. It is not thread-safe: the scheme's Service owns it, and calls
// it under a mutex.
class Generator {
 public:
  // All IDs will have times above `floor_ms`.
  Generator(Options options, std::int64_t floor_ms, std::uint32_t seed);

  void set_lease(const std::optional<Lease>& lease);
  const std::optional<Lease>& lease() const { return lease_; }

  // Returns `count` IDs, or nothing if the lease or the clock does not allow that many now.
  std::optional<Ids> take(std::int64_t count, Moment now);

  // Fails if a request for `count` IDs should be refused at once, because waiting would not help.
  Status could_take(std::int64_t count, Moment now) const;
  // Whether the lease is valid, and its ceiling is not what keeps `count` IDs from being issued.
  bool lease_covers(std::int64_t count, Moment now) const;

  // Returns how far ahead of the clock the next renewal should put the ceiling, given that requests
  // are waiting for `demand` IDs.
  std::int64_t reach_ms(std::int64_t demand, Moment now) const;
  // No ID that has been issued so far has a later time than this.
  std::int64_t latest_ms() const { return time_of(next_ - 1); }

 private:
  // A slot is an ID without its worker id: tick * ids_per_tick + sequence number.
  std::int64_t first_slot_after(std::int64_t time_ms) const;
  std::int64_t first_slot(Moment now) const;
  std::int64_t time_of(std::int64_t slot) const;
  std::int64_t horizon_ms(Moment now) const;

  const Options options_;
  const Layout layout_ = options_.layout;
  std::minstd_rand random_;
  std::optional<Lease> lease_;
  std::int64_t floor_ms_;
  std::int64_t next_;  // The lowest slot that may still be issued.
};

}  // namespace leafd::snowflake
