add_library(leafd_snowflake STATIC
  ceiling_file.cpp generator.cpp layout.cpp lease_keeper.cpp service.cpp static_registry.cpp)
target_link_libraries(leafd_snowflake PUBLIC leafd_base)
