add_library(leafd_base STATIC
  check.cpp file.cpp host_port.cpp journal.cpp random.cpp state_dir.cpp text.cpp wait_queue.cpp
  worker.cpp)
target_include_directories(leafd_base PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(leafd_base PUBLIC Boost::headers spdlog::spdlog Threads::Threads)
