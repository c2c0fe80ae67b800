leafd_subfolders(stores)
leafd_library(PUBLIC ${stores})
