add_library(leafd_segment STATIC
  clock_floor.cpp double_buffer.cpp failover.cpp guard.cpp guarded_source.cpp loss.cpp mark_file.cpp
  marks.cpp segment_cache.cpp segment_service.cpp step_policy.cpp tag_row.cpp tag_status.cpp)
target_link_libraries(leafd_segment PUBLIC leafd_base PRIVATE nlohmann_json::nlohmann_json)
