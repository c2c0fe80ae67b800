add_compile_options(${optimize_lightly})
leafd_library(PUBLIC leafd_stores nlohmann_json::nlohmann_json PRIVATE OpenSSL::Crypto)
