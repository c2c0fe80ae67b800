#pragma once

// Draws unique IDs inside your own program, with no daemon. docs/library.md is the manual.
//
//   leafd::Allocator ids({{"db", "mysql://..."}, {"state_dir", "/var/lib/shop/leafd"}});
//   leafd::Tag orders = ids.tag("order");
//   std::int64_t id = orders.next();

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#define LEAFD_EXPORT __attribute__((visibility("default")))

namespace leafd {

namespace library {
class HostedNode;
class BlockSource;
class SharedBlock;

// The part of a Tag's state that a draw reads. It is here only so that Tag::next() can be inline.
//
// Each draw takes a ticket from a counter that never goes back. A block of IDs is valid for one run
// of tickets, which no other block shares, and gives each of them an ID of its own.
struct Tickets {
  // Two threads that write to the same cache line slow each other down, and some processors fetch
  // lines in pairs.
  static constexpr std::size_t two_cache_lines = 128;

  // `end` works as a sequence lock. It is 0 while the block is replaced, and no value but 0 occurs
  // twice. So if it is the same afterwards, the values that were read all belong to one block. That
  // block was published before the ticket was taken, so the ticket is not below its run.
  bool try_draw(std::int64_t& id) {
    const std::uint64_t seen_end = end.load(std::memory_order_acquire);
    const std::uint64_t ticket = taken.fetch_add(1, std::memory_order_relaxed);
    id = static_cast<std::int64_t>(base.load(std::memory_order_acquire) +
                                   ticket * stride.load(std::memory_order_acquire));
    return ticket < seen_end &&
           epoch.load(std::memory_order_acquire) ==
               current_epoch->load(std::memory_order_relaxed) &&
           seen_end == end.load(std::memory_order_relaxed);
  }

  const std::atomic<std::uint64_t>* current_epoch;
  std::atomic<std::uint64_t> epoch;  // The block may be used only while this is the current one.
  std::atomic<std::uint64_t> base;   // What the ID of ticket 0 would be. It may wrap around.
  std::atomic<std::uint64_t> stride;
  std::atomic<std::uint64_t> end;  // The first ticket beyond the block.
  alignas(two_cache_lines) std::atomic<std::uint64_t> taken;
};
}  // namespace library

// Says why an allocator could not start, or a call got no IDs. what() explains it to people.
class LEAFD_EXPORT Exception : public std::runtime_error {
 public:
  Exception(std::string code, const std::string& detail)
      : std::runtime_error(detail), code_(std::move(code)) {}

  // One of the daemon's codes, such as "unknown_tag" or "store_unavailable". The library adds
  // "bad_setting" and "cannot_start" for an allocator's start, and "forked".
  const std::string& code() const noexcept { return code_; }

 private:
  std::string code_;
};

// Draws a tag's IDs for one thread at a time, without an atomic operation. It can be moved, but not
// copied. A cursor that has been moved from may only be destroyed or assigned to.
class LEAFD_EXPORT Cursor {
 public:
  Cursor(Cursor&& other) noexcept;
  Cursor& operator=(Cursor&& other) noexcept;
  ~Cursor();

  // This is inline, because a call into the library would cost more than the draw itself.
  std::int64_t next() {
    const bool is_usable = block_.drawn != block_.last &&
                           block_.epoch == block_.current_epoch->load(std::memory_order_relaxed);
    return is_usable ? block_.drawn += block_.stride : next_from_new_block();
  }

 private:
  friend class Tag;
  explicit Cursor(std::unique_ptr<library::BlockSource> source);
  std::int64_t next_from_new_block();

  // The IDs after `drawn`, up to `last`. They may be used only until the node's epoch changes.
  struct Block {
    std::int64_t drawn;
    std::int64_t last;
    std::int64_t stride;
    std::uint64_t epoch;
    const std::atomic<std::uint64_t>* current_epoch;
  };
  Block block_{};
  std::unique_ptr<library::BlockSource> source_;
};

// Draws a tag's IDs. It is thread-safe, and its copies share their IDs.
//
// A call waits for the store only if the buffer is empty, and for at most `segment.wait_ms`. It
// throws an Exception if it gets no IDs.
class LEAFD_EXPORT Tag {
 public:
  // With these, a move copies, so that a tag never points to tickets that it does not own.
  Tag(const Tag&) = default;
  Tag& operator=(const Tag&) = default;

  std::int64_t next() const {
    std::int64_t id = 0;
    return tickets_->try_draw(id) ? id : next_from_new_block();
  }
  // Returns up to a million IDs, which need not be consecutive.
  std::vector<std::int64_t> take(std::int64_t count) const;
  Cursor cursor() const;

 private:
  friend class Allocator;
  explicit Tag(std::shared_ptr<library::SharedBlock> block);
  std::int64_t next_from_new_block() const;

  std::shared_ptr<library::SharedBlock> block_;
  library::Tickets* tickets_;  // A part of `block_`.
};

// A leafd node inside this process, with threads and database connections of its own. It is
// thread-safe. The node stops when the last allocator, tag and cursor that share it are destroyed.
//
// In a forked child, all of these refuse to draw. Make the allocator after the fork instead.
class LEAFD_EXPORT Allocator {
 public:
  // A key of the daemon's settings, and its value.
  using Setting = std::pair<std::string, std::string>;

  // Throws an Exception for a bad setting or a store that needs an operator. A store that is merely
  // unreachable is retried in the background.
  explicit Allocator(const std::vector<Setting>& settings);
  explicit Allocator(std::initializer_list<Setting> settings)
      : Allocator(std::vector<Setting>(settings)) {}

  // It does not ask the store, so a tag that does not exist fails only at its first draw.
  Tag tag(const std::string& name) const;

 private:
  std::shared_ptr<library::HostedNode> node_;
};

// Receives a log line. The level is "debug", "info", "warning" or "error".
using LogHandler = std::function<void(const std::string& level, const std::string& message)>;

// Sends the log of all allocators to `handler`, or to standard error if that is empty, as it is at
// first. leafd's threads call it one at a time. It must be quick, and must not call into leafd.
LEAFD_EXPORT void set_log_handler(LogHandler handler);

}  // namespace leafd
