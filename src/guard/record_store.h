#pragma once

#include <functional>
#include <span>

#include "base/error.h"
#include "guard/records.h"

namespace leafd::guard {

using Stamps = std::map<std::string, Stamp>;           // By the counter's name.
using Counters = std::map<std::string, std::int64_t>;  // The same.

// Keeps the records in a store, and decides nothing. The implementations are in stores/. Calls
// block for a bounded time, and only one thread at a time may use an instance.
//
// Only read() may connect. The other calls reach the server that it read, or fail, so that what was
// decided for one server is never written to another.
class RecordStore {
 public:
  virtual ~RecordStore() = default;

  virtual Result<Reading> read() = 0;

  // Does nothing unless the stored revision is the one before `origin`'s. A missing origin has the
  // revision 0.
  virtual Status write_origin(const Origin& origin) = 0;

  // Does nothing if the node's row has a higher sequence number. It may fail if the row has
  // vanished since read().
  virtual Status write_heartbeat(const Heartbeat& heartbeat) = 0;
  virtual Status delete_nodes(std::span<const std::string> nodes) = 0;

  virtual Result<Stamps> read_stamps(Kind kind) = 0;
  // Combines each with the stored one, as merge() does.
  virtual Status write_stamps(Kind kind, const Stamps& stamps) = 0;

  // From now on, read() also tells which copy of the tables of serials the store has.
  virtual void watch_serial_tables() {}
  // The highest serial of each name.
  virtual Result<Counters> read_serials() = 0;
};

// The table of tags, as far as a node needs it to report. Its calls block.
struct TagTable {
  std::function<Result<Counters>()> read;
  std::function<Status(const std::string& tag, const Mark& mark)> put_back;
};

}  // namespace leafd::guard
