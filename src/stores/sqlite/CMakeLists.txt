add_compile_options(${optimize_lightly})
find_package(SQLite3 3.35 REQUIRED)
leafd_library(PUBLIC leafd_sql PRIVATE SQLite::SQLite3)
