leafd_library(PUBLIC leafd_base)
