add_library(leafd_api STATIC
  access.cpp api.cpp decode.cpp draw_request.cpp id_reply.cpp lock_routes.cpp marks_page.cpp metrics.cpp
  monitor.cpp problem.cpp schemes.cpp)
target_link_libraries(leafd_api
  PUBLIC leafd_http leafd_lock leafd_segment leafd_serial leafd_snowflake leafd_uuid
  PRIVATE ${PROMETHEUS_CORE})
leafd_embed(leafd_api web/dashboard.css web/dashboard.html web/dashboard.js web/table.html)
