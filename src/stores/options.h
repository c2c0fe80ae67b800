#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

namespace leafd {

// A table that tickets are drawn from with REPLACE INTO.
struct StubTable {
  std::string name = "sequence_id";
  std::string id_column = "id";
  std::string name_column = "service_name";
};

// The settings that backends follow, apart from their URLs. docs/settings.md explains them.
struct StoreOptions {
  std::filesystem::path state_dir;
  bool owns_state_dir = false;  // If not, as for most commands, a backend only reads its state.

  std::optional<std::string> password;  // From db_password_file.
  std::chrono::seconds timeout{3};
  bool allow_replica = false;
  std::string ssl_ca;
  bool require_tls = false;

  std::string table = "leaf_alloc";
  bool uses_stub_table = false;
  StubTable stub;
  std::int64_t default_step = 1000;
  std::int64_t workers = 4;
};

}  // namespace leafd
