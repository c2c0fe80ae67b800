leafd_library(PUBLIC leafd_base PRIVATE OpenSSL::Crypto)
