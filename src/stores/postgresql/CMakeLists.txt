add_compile_options(${optimize_lightly})
find_library(LIBPQ pq REQUIRED)
leafd_library(PUBLIC leafd_sql PRIVATE ${LIBPQ})
