#pragma once

#include <span>

#include "base/range.h"
#include "schemes/serial/request.h"

namespace leafd::serial {

// The answer to each request, or nothing if it should be tried again.
using Outcomes = std::vector<std::optional<Result<Ids>>>;

// The requests that wait for one name, oldest first, and what the store has made of them.
struct Batch {
  std::string name;
  FormatPointer format;  // A store that finds a newer one puts that here.
  std::vector<Request> requests{};
  Outcomes outcomes{};           // As many as there are requests.
  std::optional<Error> delay{};  // Why some have no outcome, if that is known.
};

// Keeps the counters of serials, in an SQL database or in Redis.
class Store {
 public:
  virtual ~Store() = default;

  // Fills in the outcomes. It blocks, and only one thread at a time may call it.
  virtual void draw(std::span<Batch> batches) = 0;
  // How many batches can share a round trip.
  virtual std::size_t most_batches() const { return 1; }
  // Whether the store answered when it was last asked. Any thread may call this.
  virtual Status health() const = 0;
};

using StorePointer = std::unique_ptr<Store>;

}  // namespace leafd::serial
