add_library(leafd_api STATIC api.cpp draw_request.cpp id_reply.cpp problem.cpp)
target_link_libraries(leafd_api PUBLIC leafd_http leafd_segment)
