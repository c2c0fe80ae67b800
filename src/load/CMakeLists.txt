add_library(leafd_load STATIC
  caller.cpp chart.cpp histogram.cpp plan.cpp recorder.cpp report.cpp runner.cpp)
target_link_libraries(leafd_load PUBLIC leafd_base nlohmann_json::nlohmann_json)
leafd_embed(leafd_load ${CMAKE_CURRENT_SOURCE_DIR}/report.html)

add_executable(leaf-load main.cpp)
target_link_libraries(leaf-load PRIVATE leafd_load CLI11::CLI11)
