find_package(Catch2 REQUIRED)
find_program(MARIADBD mariadbd PATHS /usr/sbin REQUIRED)
find_program(PGBOUNCER pgbouncer PATHS /usr/sbin REQUIRED)
file(GLOB debian_folders /usr/lib/postgresql/*/bin)
find_path(POSTGRESQL_BIN initdb HINTS ${debian_folders} REQUIRED)

add_library(test_support STATIC
  simulation/chaos.cpp
  simulation/fake_database.cpp
  simulation/fake_link.cpp
  simulation/fake_store.cpp
  simulation/floor_oracle.cpp
  simulation/oracle.cpp
  simulation/world.cpp
  simulation/world_nodes.cpp
  simulation/world_operator.cpp
  support/browser.cpp
  support/checks.cpp
  support/fault_proxy.cpp
  support/http_client.cpp
  support/loopback.cpp
  support/node.cpp
  support/postgresql.cpp
  support/process.cpp
  support/shop.cpp
  support/sql_server.cpp)
target_include_directories(test_support PUBLIC .)
target_compile_options(test_support PRIVATE ${optimize_lightly})
target_link_libraries(test_support PUBLIC leafd_api leafd_load Catch2::Catch2 nlohmann_json::nlohmann_json)
target_compile_definitions(test_support PUBLIC
  CATCH_CONFIG_FAST_COMPILE
  SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  PROGRAMS_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
  DRIVERS_DIR="${PROJECT_BINARY_DIR}/clients"
  LIBRARY_HOST_PATH="$<TARGET_FILE:library-host>"
  MARIADBD_PATH="${MARIADBD}"
  PGBOUNCER_PATH="${PGBOUNCER}"
  POSTGRESQL_BIN="${POSTGRESQL_BIN}")

file(GLOB_RECURSE test_files CONFIGURE_DEPENDS *_test.cpp)
list(TRANSFORM test_files REPLACE ".*/" "" OUTPUT_VARIABLE names)
set(distinct_names ${names})
list(REMOVE_DUPLICATES distinct_names)
if(NOT names STREQUAL distinct_names)
  message(FATAL_ERROR "Two test files have the same name, and groups choose files by name.")
endif()

set(own_files ${test_files} chaos/drill.cpp)
set(runner_dir ${PROJECT_BINARY_DIR})
set(other_files) # The groups leave out the tests of these files.
if(LEAFD_TEST_RUNNER_DIR)
  # Tests that only drive the programs gain nothing from a sanitizer of their own. So the test program
  # of that other build runs them, against the programs of this build.
  set(runner_dir ${LEAFD_TEST_RUNNER_DIR})
  set(drives_programs "(^|/tests/)(e2e/[a-z]+|chaos|clients)/[^/]*$|/leaf_load_test")
  set(other_files ${test_files})
  list(FILTER own_files EXCLUDE REGEX "${drives_programs}|${LEAFD_TESTS_LEFT_OUT}")
  list(FILTER test_files INCLUDE REGEX ${drives_programs})
  list(FILTER test_files EXCLUDE REGEX ${LEAFD_TESTS_LEFT_OUT})
  list(REMOVE_ITEM other_files ${test_files})
endif()
add_executable(leafd_tests support/main.cpp ${own_files})
target_link_libraries(leafd_tests PRIVATE test_support leafd::leafd)
add_dependencies(leafd_tests programs library-host)

# This file holds Catch2's own code, which needs no sanitizer.
set_source_files_properties(support/main.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -fno-sanitize=all)
target_compile_options(leafd_tests PRIVATE -O0) # Catch2's assertions are slow to optimise.

add_executable(library-host library/host.cpp)
target_link_libraries(library-host PRIVATE leafd::leafd)

if(NOT LEAFD_TEST_RUNNER_DIR)
  add_executable(delay-proxy bench/delay_proxy.cpp support/fault_proxy.cpp support/loopback.cpp)
  target_include_directories(delay-proxy PRIVATE .)
  target_link_libraries(delay-proxy PRIVATE Boost::headers Threads::Threads)
  add_executable(epoll-floor bench/epoll_floor.cpp)
  add_executable(library-bench bench/library_bench.cpp)
  target_link_libraries(library-bench PRIVATE leafd::leafd Threads::Threads)
endif()

# Runs the test cases that match `tags`, with the environment variables that follow. A group with
# several shards is that many programs, among which the test files are dealt out.
function(add_test_group name shards tags)
  foreach(shard RANGE 1 ${shards})
    set(filter ${tags})
    set(turn 0)
    foreach(file IN LISTS other_files)
      cmake_path(GET file STEM stem)
      string(APPEND filter "~[#${stem}]")
    endforeach()
    foreach(file IN LISTS test_files)
      math(EXPR turn "${turn} % ${shards} + 1")
      cmake_path(GET file STEM stem)
      if(NOT turn EQUAL shard)
        string(APPEND filter "~[#${stem}]")
      endif()
    endforeach()
    add_test(NAME ${name}/${shard} COMMAND ${runner_dir}/bin/leafd_tests ${filter} --filenames-as-tags --warn NoAssertions)
    set_tests_properties(${name}/${shard} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900
      ENVIRONMENT "TEST_PROGRAMS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};${ARGN}")
  endforeach()
endfunction()

# The longest come first.
if(LEAFD_TEST_RUNNER_DIR)
  add_test(NAME in-process COMMAND leafd_tests ~[simulation] --warn NoAssertions)
  add_test(NAME in-process/postgresql COMMAND leafd_tests [pg] --warn NoAssertions)
  set_tests_properties(in-process/postgresql PROPERTIES ENVIRONMENT TEST_SQL_SERVER=postgresql)
  # Sabotage tests the simulation itself, which gains nothing from a sanitizer.
  add_test(NAME simulation COMMAND leafd_tests [simulation]~[sabotage] --warn NoAssertions)
  set_tests_properties(in-process simulation PROPERTIES TIMEOUT 900)
  # The tests that both servers share run the same code of ours, apart from the dialect.
  add_test_group(postgresql 1 "[pg]~[sql]" TEST_SQL_SERVER=postgresql)
else()
  add_test_group(simulation 1 "[simulation]")
  add_test_group(postgresql 2 "[pg]" TEST_SQL_SERVER=postgresql)
endif()
# These files are about the node's own logic, which the groups mariadb and postgresql cover.
set(beyond_node_logic)
foreach(file access breaks code_changes daemon library monitor serial_mistakes signals tuning)
  string(APPEND beyond_node_logic "~[#${file}_test]")
endforeach()
add_test_group(mysql 3 "[sql]${beyond_node_logic}" TEST_SQL_SERVER=mysql)
add_test_group(pgbouncer 1 "[pg]~[direct]${beyond_node_logic}~[#restores_test]~[#recover_test]~[#many_tags_test]" TEST_SQL_SERVER=pgbouncer)
add_test_group(mariadb 3 "[sql]")
add_test_group(mysql-chaos 1 "[chaos][mysql]" TEST_SQL_SERVER=mysql)
add_test_group(clients 1 "[clients]~[nginx]")
add_test_group(chaos 1 "[chaos][mariadb]")
add_test_group(postgresql-chaos 1 "[chaos][postgresql]" TEST_SQL_SERVER=postgresql)
add_test_group(soak 1 "[soak]")
add_test_group(local 3
  "~[sql]~[pg]~[soak]~[chaos]~[simulation]~[nginx]~[haproxy]~[chromium]~[promtool]~[faketime]~[redis]~[zookeeper]~[clients]")
add_test_group(faketime 1 "[faketime]")
add_test_group(redis 1 "[redis]")
add_test_group(chromium 1 "[chromium]" TEST_NEEDS=chromium)
add_test_group(zookeeper 1 "[zookeeper]"
  "LSAN_OPTIONS=print_suppressions=0:suppressions='${CMAKE_CURRENT_SOURCE_DIR}/support/zookeeper.lsan'")
add_test_group(nginx 1 "[nginx]" TEST_NEEDS=nginx)
add_test_group(haproxy 1 "[haproxy]" TEST_NEEDS=haproxy)
add_test_group(promtool 1 "[promtool]" TEST_NEEDS=promtool)

add_test(NAME clients/build COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/clients/build.sh ${runner_dir}/clients)
set_tests_properties(clients/build PROPERTIES FIXTURES_SETUP drivers)
set_tests_properties(clients/1 nginx/1 PROPERTIES FIXTURES_REQUIRED drivers)

# scripts/test-adapters.sh builds this client first.
set(conformance "[#conformance_test],[#scheme_conformance_test]")
add_test(NAME node.js COMMAND ${runner_dir}/bin/leafd_tests ${conformance} --filenames-as-tags --warn NoAssertions)
set_tests_properties(node.js PROPERTIES TIMEOUT 900
  ENVIRONMENT "TEST_PROGRAMS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};TEST_CLIENTS=node")

add_test(NAME clients/go COMMAND go test -count=1 . WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/clients/go)

# Debian's own Python is the one that sees the packages that apt installs. With -rs, pytest prints
# the SKIPPED lines that scripts/lib/tests.sh looks for.
set(pytest /usr/bin/python3 -B -m pytest -q -rfEs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/clients/python)
add_test(NAME clients/python COMMAND ${pytest} -k "not 3.12")
add_test(NAME python-3.12 COMMAND ${pytest} -k 3.12)
set_tests_properties(clients/python python-3.12 PROPERTIES TIMEOUT 300
  ENVIRONMENT "TEST_LEAFD=$<TARGET_FILE:leafd>;PYTHONPATH=${PROJECT_SOURCE_DIR}/clients/python/src")
