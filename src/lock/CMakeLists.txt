add_library(leafd_lock STATIC service.cpp)
target_link_libraries(leafd_lock PUBLIC leafd_base)
