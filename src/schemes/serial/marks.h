#pragma once

#include "base/health.h"
#include "base/state_map.h"

namespace leafd::serial {

// What a node remembers about one name.
struct Mark {
  std::string format;       // Its fingerprint.
  std::int64_t serial = 0;  // The highest that this node has issued from the database.
  bool is_foreign = false;  // It issued that serial while the setting `db` named another database.
};

// Keeps the marks in the file `serials` of the state directory. If the file cannot be written, it
// logs an error and goes on from memory. Not thread-safe.
class Marks {
 public:
  static Result<Marks> open(const std::filesystem::path& state_dir, std::string_view database);

  std::vector<std::string> names() const;
  std::optional<Mark> get(const std::string& name) const;

  // These two return once the change is on disk. A new format starts with no serial.
  void set_format(const std::string& name, const std::string& format);
  void raise(const std::string& name, std::int64_t serial);

 private:
  void write(const std::string& name, const Mark& mark);

  StateMap file_;
  std::string database_;  // A checksum of its name.
  std::unique_ptr<Health> file_health_;
};

}  // namespace leafd::serial
