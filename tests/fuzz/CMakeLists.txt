# The parsers alone, so that Clang need not build the whole daemon.
set(parsers
  api/draw_request.cpp app/leaf_config.cpp app/properties.cpp base/check.cpp base/file.cpp
  base/host_port.cpp base/journal.cpp base/text.cpp segment/mark_file.cpp store/database_url.cpp)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/src/)
add_library(parsers STATIC ${parsers})
target_include_directories(parsers PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(parsers PUBLIC spdlog::spdlog)
set_target_properties(parsers PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # Linted in their own folders.

add_custom_target(fuzzers)
foreach(input database_url properties request_target state_file)
  add_executable(fuzz_${input} ${input}.cpp)
  target_link_libraries(fuzz_${input} PRIVATE parsers -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${input})
endforeach()
