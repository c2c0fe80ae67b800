add_compile_options(${optimize_lightly})
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(leafd ${sources})
target_link_libraries(leafd PRIVATE leafd_api CLI11::CLI11)
