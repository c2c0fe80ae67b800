#pragma once

#include "stores/backend.h"
#include "stores/sql/fingerprints.h"
#include "stores/sql/ledger.h"
#include "stores/sql/registry.h"

namespace leafd {

// The base of the backends for SQL databases. It keeps worker ids, serials and the fingerprints of
// codes, given only a connection and its dialect.
class SqlBackend : public Backend {
 public:
  Result<RegistryPointer> open_registry(const std::string& scheme) final {
    return RegistryPointer(std::make_unique<SqlRegistry>(scheme, name(), TRY(open_link())));
  }
  Result<serial::LedgerPointer> open_ledger() final {
    return serial::LedgerPointer(std::make_unique<SqlLedger>(TRY(open_link())));
  }
  Result<FingerprintStorePointer> open_fingerprints() final {
    return FingerprintStorePointer(std::make_unique<SqlFingerprints>(TRY(open_link())));
  }

 private:
  // The link connects when it is first used.
  virtual Result<SqlLinkPointer> open_link() = 0;
};

}  // namespace leafd
