leafd_library(PUBLIC Boost::headers spdlog::spdlog Threads::Threads)
