#pragma once

#include "stores/backend.h"
#include "stores/sql/fingerprints.h"
#include "stores/sql/registry.h"
#include "stores/sql/session.h"

namespace leafd {

// The base of the backends for SQL databases. It keeps the guard's records, worker ids, serials and
// the fingerprints of codes, given only a connection and its dialect.
class SqlBackend : public Backend {
 public:
  // `options` must outlive it.
  explicit SqlBackend(const StoreOptions& options) : options_(options) {}

  Result<RecordStorePointer> open_records(const RecordOptions& options) final;  // In records.cpp.
  Result<RegistryPointer> open_registry(const std::string& scheme) final {
    return RegistryPointer(std::make_unique<SqlRegistry>(
        scheme, name(), TRY(open_link()),
        options_.marks_only ? std::nullopt : std::optional(guarded_table())));
  }
  Result<serial::TablesPointer> open_serial_tables() final;  // In serial_tables.cpp.
  Result<FingerprintStorePointer> open_fingerprints() final {
    return FingerprintStorePointer(std::make_unique<SqlFingerprints>(TRY(open_link())));
  }

 protected:
  const StoreOptions& options_;

 private:
  // The link connects when it is first used.
  virtual Result<SqlLinkPointer> open_link() = 0;
  virtual std::string counter_table() const { return options_.table; }

  // Nodes that use different tables of counters have a guard each, under that table's name.
  std::string guarded_table() const { return keeps_counters() ? counter_table() : ""; }
};

// An SQL database on one or more servers.
class ServerBackend : public SqlBackend {
 public:
  ServerBackend(SqlHosts hosts, const StoreOptions& options)
      : SqlBackend(options), hosts_(std::move(hosts)) {}

  const SqlUrl& url() const { return hosts_.url; }
  std::string name() const final { return describe(url()); }

 protected:
  // The finder is made on first use, because it starts threads. A single host needs no state, so a
  // command then works without access to the state directory.
  Result<Primary> primary() {
    if (!finder_ && url().hosts.size() == 1) finder_ = std::make_shared<PrimaryFinder>(hosts_);
    if (!finder_) finder_ = std::make_shared<PrimaryFinder>(hosts_, TRY(options_.open_state()));
    return finder_;
  }
  bool has_usual_table() const { return options_.table == StoreOptions().table; }

 private:
  const SqlHosts hosts_;
  Primary finder_;
};

}  // namespace leafd
