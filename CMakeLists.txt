cmake_minimum_required(VERSION 3.22)
project(leafd VERSION 0.2.0 LANGUAGES CXX)

option(LEAFD_TESTS "Build the tests" OFF)
option(LEAFD_FUZZ "Build the fuzz targets, which need Clang" OFF)
option(LEAFD_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Each target is compiled as one file, because most of a file's time goes to the libraries' headers.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${LEAFD_WERROR}>:-Werror>)
# GCC 12 sees an overread, where there is none, in every move of a Boost small_vector. In a
# unity build it also takes each source file for a header.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overread;-Wno-subobject-linkage>")

find_package(Threads REQUIRED)
find_package(Boost 1.74 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(SQLite3 3.35 REQUIRED)
find_library(MYSQL_CONNECTOR mysqlcppconn REQUIRED)
find_library(HIREDIS hiredis REQUIRED)
find_library(ZOOKEEPER zookeeper_mt REQUIRED)
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)

# Makes a text file available to `target` as a string literal: #include "embedded/<file name>.inc"
function(leafd_embed target)
  foreach(file IN LISTS ARGN)
    cmake_path(GET file FILENAME name)
    file(READ ${file} text)
    file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

add_subdirectory(src)

include(GNUInstallDirs)
install(TARGETS leafd leaf-load)
install(DIRECTORY config docs sql TYPE DOC)
install(FILES README.md TYPE DOC)
install(FILES packaging/leafd.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/leafd.service DESTINATION lib/systemd/system)

if(LEAFD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(LEAFD_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
