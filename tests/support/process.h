#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "support/temp_dir.h"

namespace leafd::test {

// The programs under test. They are those of this build, unless TEST_PROGRAMS names another folder.
extern const std::string leafd_path;
extern const std::string leaf_load_path;
// A sanitizer makes them many times slower, so the largest tests then do a part of their volume.
bool are_programs_sanitized();

using Args = std::vector<std::string>;

inline Args operator+(Args first, const Args& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// A child process. It is killed with this object, or with the thread that started it.
class Process {
 public:
  explicit Process(const Args& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { kill(); }

  pid_t id() const { return id_; }
  void signal(int number);
  void kill();

  bool has_ended();
  // The exit code, or 128 plus the signal that ended it.
  int wait();

  // Standard output and standard error so far.
  std::string output() const;

 private:
  void reap(int options);

  TempDir dir_;
  pid_t id_ = 0;
  std::optional<int> exit_code_;
};

struct Finished {
  int exit_code = 0;
  std::string output;
};

Finished run(const Args& command);
// Throws, with the output, unless the command succeeds.
std::string must_run(const Args& command);

// Makes <name>.pem, a certificate for `host` that signs itself, and <name>.key.
std::string make_certificate(const TempDir& dir, const std::string& name, const std::string& host,
                             const Args& openssl_flags = {});

}  // namespace leafd::test
