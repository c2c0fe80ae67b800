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

namespace {

int skip(const std::string& need) {
  std::cout << "SKIPPED: some tests need " << need << '\n';
  return 77;  // What tests/CMakeLists.txt takes for a skip.
}

}  // namespace

int main(int argc, char** argv) {
  if (leafd::test::testing_mysql() && leafd::test::mysqld_path().empty()) {
    return skip("MySQL 8.4; set TEST_MYSQLD to its mysqld");
  }
  if (const char* program = std::getenv("TEST_NEEDS");
      program != nullptr &&
      leafd::test::run({"sh", "-c", "command -v \"$0\"", program}).exit_code != 0) {
    return skip(std::string(program) + "; install it");
  }
  std::signal(SIGPIPE, SIG_IGN);
  leafd::raise_open_file_limit();
  return Catch::Session().run(argc, argv);
}
