find_package(Catch2 REQUIRED)
find_program(MARIADBD mariadbd PATHS /usr/sbin REQUIRED)

add_library(test_support STATIC
  simulation/fake_database.cpp
  simulation/fake_store.cpp
  simulation/oracle.cpp
  simulation/world.cpp
  simulation/world_faults.cpp
  simulation/world_store.cpp
  support/browser.cpp
  support/checks.cpp
  support/fault_proxy.cpp
  support/http_client.cpp
  support/loopback.cpp
  support/node.cpp
  support/process.cpp
  support/sql_server.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC leafd_api leafd_load Catch2::Catch2)
target_compile_definitions(test_support PUBLIC
  SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  LEAFD_PATH="$<TARGET_FILE:leafd>"
  LEAF_LOAD_PATH="$<TARGET_FILE:leaf-load>"
  MARIADBD_PATH="${MARIADBD}")

file(GLOB_RECURSE test_files CONFIGURE_DEPENDS *_test.cpp)
add_executable(leafd_tests support/main.cpp chaos/drill.cpp ${test_files})
target_link_libraries(leafd_tests PRIVATE test_support)
add_dependencies(leafd_tests programs)

set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_options(leafd_tests PRIVATE -O0) # Catch2's assertions are slow to optimise.

add_executable(delay-proxy bench/delay_proxy.cpp support/fault_proxy.cpp support/loopback.cpp)
target_include_directories(delay-proxy PRIVATE . ../src)
target_link_libraries(delay-proxy PRIVATE Boost::headers Threads::Threads)
add_executable(epoll-floor bench/epoll_floor.cpp)

# Runs the test cases that match `tags`, with the environment variables that follow.
function(add_test_group name tags)
  add_test(NAME ${name} COMMAND leafd_tests ${tags} --warn NoAssertions)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${ARGN}" SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()

add_test_group(mysql "[sql]" TEST_SQL_SERVER=mysql)
add_test_group(mysql-chaos "[chaos][mysql]" TEST_SQL_SERVER=mysql)
add_test_group(mariadb "[sql]")
add_test_group(chaos "[chaos][mariadb]")
add_test_group(soak "[soak]")
add_test_group(local
  "~[sql]~[soak]~[chaos]~[nginx]~[chromium]~[promtool]~[faketime]~[redis]~[zookeeper]")
add_test_group(redis "[redis]")
add_test_group(faketime "[faketime]")
add_test_group(zookeeper "[zookeeper]")
add_test_group(nginx "[nginx]" TEST_NEEDS=nginx)
add_test_group(chromium "[chromium]" TEST_NEEDS=chromium)
add_test_group(promtool "[promtool]" TEST_NEEDS=promtool)
