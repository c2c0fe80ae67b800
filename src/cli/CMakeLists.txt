file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(leafd ${sources})
target_link_libraries(leafd PRIVATE leafd_api CLI11::CLI11)
target_compile_definitions(leafd PRIVATE LEAFD_VERSION="${PROJECT_VERSION}")
