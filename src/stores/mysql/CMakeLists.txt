add_compile_options(${optimize_lightly})
find_library(MYSQL_CONNECTOR mysqlcppconn REQUIRED)
leafd_library(PUBLIC leafd_sql PRIVATE ${MYSQL_CONNECTOR})
