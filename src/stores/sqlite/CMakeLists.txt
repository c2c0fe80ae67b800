find_package(SQLite3 3.35 REQUIRED)
leafd_library(PUBLIC leafd_schemes PRIVATE SQLite::SQLite3)
leafd_embed(${sql}/leaf_layout.sql ${sql}/leaf_worker.sql ${sql}/sqlite.sql)
