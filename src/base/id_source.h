#pragma once

#include <optional>
#include <string_view>

#include "base/error.h"
#include "base/range.h"

namespace leafd {

using DrawCompletion = Completion<Ids>;

// A scheme whose IDs are integers, as its route sees it. Thread-safe, and no call blocks.
class IdSource {
 public:
  // Nothing if the request must wait or fail; draw() then does either.
  virtual std::optional<Ids> try_draw(std::string_view name, std::int64_t count) = 0;
  virtual void draw(std::string_view name, std::int64_t count, DrawCompletion done) = 0;
  virtual bool knows(std::string_view name) const = 0;

 protected:
  ~IdSource() = default;
};

}  // namespace leafd
