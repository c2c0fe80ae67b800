#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include <csignal>
#include <iostream>

#include "base/open_files.h"
#include "support/sql_server.h"

int main(int argc, char** argv) {
  if (leafd::test::testing_mysql() && leafd::test::mysqld_path().empty()) {
    std::cout << "SKIPPED: these tests need MySQL 8.4; set TEST_MYSQLD to its mysqld\n";
    return 77;  // What tests/CMakeLists.txt takes for a skip.
  }
  std::signal(SIGPIPE, SIG_IGN);
  leafd::raise_open_file_limit();
  return Catch::Session().run(argc, argv);
}
