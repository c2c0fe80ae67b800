#pragma once

#include "support/process.h"

namespace leafd::test {

// The wall clock of the processes that launcher() starts, through libfaketime.
class FakeClock {
 public:
  FakeClock() {
    // PostgreSQL runs as another user.
    std::filesystem::permissions(dir_.path(), std::filesystem::perms::others_exec,
                                 std::filesystem::perm_options::add);
    set("+0");
  }

  // An offset such as -3600, in seconds, or a frozen time such as 2030-01-01 00:00:00.
  void set(const std::string& time) const {
    std::filesystem::rename(dir_.write("new", time), dir_ / "time");
  }

  Args launcher() const { return launcher_with("FAKETIME_NO_CACHE=1"); }
  // Such a process runs much faster, but may notice a change only a second later.
  Args slow_to_notice_launcher() const { return launcher_with("FAKETIME_CACHE_DURATION=1"); }

 private:
  // The loader expands $LIB. The C library's malloc goes first, because Redis's own deadlocks here.
  Args launcher_with(const std::string& caching) const {
    return {"env",    "LD_PRELOAD=/usr/$LIB/faketime/libfaketimeMT.so.1:libc.so.6",
            "TZ=UTC", "FAKETIME_TIMESTAMP_FILE=" + dir_ / "time",
            caching,  "FAKETIME_DONT_FAKE_MONOTONIC=1"};
  }

  TempDir dir_;
};

}  // namespace leafd::test
