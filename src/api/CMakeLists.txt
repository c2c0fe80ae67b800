leafd_library(PUBLIC leafd_http leafd_node PRIVATE ${PROMETHEUS_CORE} OpenSSL::Crypto)
