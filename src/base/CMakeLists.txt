leafd_library(PUBLIC Boost::headers spdlog::spdlog Threads::Threads)
target_include_directories(leafd_base PUBLIC ${PROJECT_SOURCE_DIR}/src)
