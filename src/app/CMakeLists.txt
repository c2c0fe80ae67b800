add_library(leafd_app STATIC
  commands.cpp doctor.cpp former_store.cpp json_outline.cpp leaf_config.cpp log.cpp properties.cpp
  recover.cpp recovery_plan.cpp redis_schemes.cpp serial_formats.cpp setting_sources.cpp
  setting_values.cpp settings.cpp stores.cpp tag_checks.cpp tag_commands.cpp tag_output.cpp
  time_schemes.cpp witnesses.cpp)
target_link_libraries(leafd_app PUBLIC leafd_api leafd_store PRIVATE nlohmann_json::nlohmann_json)

add_executable(leafd main.cpp)
target_link_libraries(leafd PRIVATE leafd_app CLI11::CLI11)
target_compile_definitions(leafd PRIVATE LEAFD_VERSION="${PROJECT_VERSION}")
