# The parsers alone, so that the fuzzer's instrumentation need not go into the whole daemon.
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB parsers CONFIGURE_DEPENDS ${src}/settings/*.cpp ${src}/stores/*/url.cpp)
foreach(name api/id_route api/problems api/refusal base/error base/file base/journal base/log base/state_file
    base/text base/url guard/encoding guard/marks http/request_reader schemes/code/format schemes/serial/format
    schemes/serial/template schemes/snowflake/layout)
  list(APPEND parsers ${src}/${name}.cpp)
endforeach()
add_library(parsers STATIC ${parsers})
target_link_libraries(parsers PUBLIC spdlog::spdlog OpenSSL::Crypto ${CCTZ} ${LIBPQ})

add_executable(fuzz fuzz.cpp)
target_link_libraries(fuzz PRIVATE parsers -fsanitize=fuzzer)
