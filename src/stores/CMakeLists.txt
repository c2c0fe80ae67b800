set(sql ${PROJECT_SOURCE_DIR}/sql)
leafd_subfolders(stores)
leafd_library(PUBLIC ${stores})
