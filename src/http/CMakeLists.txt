add_library(leafd_http STATIC
  client.cpp connection.cpp loop.cpp reply_writer.cpp request_reader.cpp server.cpp)
target_link_libraries(leafd_http PUBLIC leafd_base)
