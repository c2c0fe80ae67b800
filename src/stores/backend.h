#pragma once

#include <filesystem>

#include "schemes/lock/service.h"
#include "schemes/segment/mark_file.h"
#include "schemes/serial/service.h"
#include "schemes/snowflake/worker_registry.h"
#include "stores/options.h"
#include "stores/tag_store.h"

namespace leafd {

using RegistryPointer = std::unique_ptr<snowflake::WorkerRegistry>;

// Where a backend keeps the counters of segment IDs.
struct CounterLocation {
  std::string description;  // For the log and for `leafd doctor`.
  MarkScope scope;          // It names the file that holds a node's marks for these counters.
};

// A column of an application's own table, whose keys a tag is to supply from now on.
struct KeyColumn {
  std::int64_t first_free = 1;  // Above every key, and above those that AUTO_INCREMENT has spent.
  bool is_auto_increment = false;
  std::string type;
  std::int64_t highest_key = int64_max;  // What that type can hold.
};

// One database, or one cluster, as a URL names it. A node has one backend per URL, and every scheme
// that uses the URL gets its connections from that backend, so they all agree on the primary.
//
// A backend overrides name() and whatever its store can do. Its constructor must do no I/O, because
// settings are checked by constructing one. The node owns it, and it outlives what it has opened.
// One thread at a time calls it, except that any thread may call the const functions.
class Backend {
 public:
  virtual ~Backend() = default;

  // The URL without its password.
  virtual std::string name() const = 0;
  // Whether the store is private to this node, as a SQLite file is.
  virtual bool is_local() const { return false; }

  // For `leafd init-db`: creates what is missing, and returns the line to print. If a step fails
  // that nodes can do without, it adds a line to `warnings` and goes on.
  virtual Result<std::string> create_tables(std::vector<std::string>& /*warnings*/) {
    return name() + " needs no tables";
  }
  // For `leafd doctor`: findings on the servers themselves.
  virtual std::vector<Finding> examine() { return {}; }

  // Segment IDs.
  virtual CounterLocation counter_location() const {
    return {name(), {{"store", name()}, {name()}}};
  }
  virtual Result<TagStoreFactory> open_counters() { return lacks("counters"); }
  // What an operator must run to give a tag this step. The dashboard shows it as advice.
  virtual std::string how_to_set_step(const std::string& /*tag*/, std::int64_t step) const {
    return fmt::format("leafd tag set NAME --step {}", step);
  }
  // For --above. `column` is TABLE.COLUMN or DATABASE.TABLE.COLUMN.
  virtual Result<KeyColumn> read_key_column(std::string_view /*column*/) {
    return bad_setting(
        "--above needs a mysql:// URL in db; read the highest key, and use --max-id");
  }

  // Snowflake and uid IDs. The registry connects when it is first used.
  virtual std::string describe_registry() const { return name(); }
  virtual Result<RegistryPointer> open_registry(const std::string& /*scheme*/) {
    return lacks("worker ids");
  }

  // Serials and locks. Only the node that owns the state directory may open them.
  virtual Result<serial::Store> open_serials() { return lacks("serials"); }
  virtual Result<lock::Store> open_locks() { return lacks("locks"); }

 private:
  Error lacks(std::string_view what) const {
    return {ErrorCode::disabled, "{} cannot keep {}", name(), what};
  }
};

using BackendPointer = std::shared_ptr<Backend>;

// The backend for a value of the setting `db`. `options` must outlive it. Errors never repeat any
// of `url`, because it may hold a password.
Result<BackendPointer> open_database(std::string_view url, const StoreOptions& options);

}  // namespace leafd
