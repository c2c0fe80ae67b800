leafd_library(PUBLIC leafd_http leafd_node PRIVATE ${PROMETHEUS_CORE} OpenSSL::Crypto)
leafd_embed(web/dashboard.css web/dashboard.html web/dashboard.js web/table.html)
