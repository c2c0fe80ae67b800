#pragma once

#include <atomic>

#include "base/health.h"
#include "base/range.h"
#include "base/replaceable.h"
#include "base/text.h"
#include "schemes/code/blocklist.h"

namespace leafd::code {

// One format with its key, under one name, and what the node knows about it.
struct Coder {
  Coder(std::string own_name, Format own_format, std::string_view key)
      : name(std::move(own_name)),
        format(std::move(own_format)),
        permutation(format, key),
        health(fmt::format("cannot confirm the key of code {}", in_quotes(name)),
               fmt::format("the key of code {} is confirmed", in_quotes(name))) {}

  // Fails unless the format may be used.
  Status access() const { return is_bound ? Status() : health.status(); }

  // IDs start at 1, and the numbers of a domain at 0.
  Number number_of(std::int64_t id) const { return permutation.forward(id - 1); }

  // Whether these IDs can go out as they are. A tag may have buffered IDs outside the domain before
  // a reload gave it a format, and those would get the codes of other IDs.
  bool takes_all_of(const Ids& ids) const {
    return !has_blocklist && std::ranges::all_of(ids, [this](const Range& range) {
      return range.first >= 1 && range.last() <= highest_id;
    });
  }

  const std::string name;
  const Format format;
  const std::int64_t highest_id = format.highest_id();
  const Permutation permutation;
  Replaceable<BlocklistPointer> blocklist;
  std::atomic<bool> has_blocklist = false;  // It spares the other formats a lock.
  std::atomic<bool> is_offered = false;     // The present settings have it.
  std::atomic<bool> is_bound = false;       // Its fingerprint is the recorded one.
  Health health;                            // The outcome of the last comparison.
  bool was_missing = false;                 // The last comparison found no record in a store.
};

}  // namespace leafd::code
