add_library(leafd_uuid STATIC uuid.cpp)
target_link_libraries(leafd_uuid PUBLIC leafd_base)
