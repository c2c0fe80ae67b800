add_library(leafd_serial STATIC format.cpp service.cpp)
target_link_libraries(leafd_serial PUBLIC leafd_base)
