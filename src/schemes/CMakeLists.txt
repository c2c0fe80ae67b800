leafd_subfolders(schemes)
add_library(leafd_schemes INTERFACE)
target_link_libraries(leafd_schemes INTERFACE ${schemes})
