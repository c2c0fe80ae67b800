add_library(leafd_store STATIC
  database_url.cpp
  mysql/checkup.cpp
  mysql/connection.cpp
  mysql/leaf_alloc_store.cpp
  mysql/primary_finder.cpp
  mysql/role.cpp
  mysql/schema.cpp
  mysql/session.cpp
  mysql/stub_store.cpp
  mysql/tag_query.cpp
  mysql/ticket_classes.cpp
  sqlite/sqlite_store.cpp)
target_link_libraries(leafd_store PUBLIC leafd_segment PRIVATE ${MYSQL_CONNECTOR} SQLite::SQLite3)
leafd_embed(leafd_store
  ${PROJECT_SOURCE_DIR}/sql/leaf_alloc.sql
  ${PROJECT_SOURCE_DIR}/sql/leaf_tag_option.sql
  ${PROJECT_SOURCE_DIR}/sql/sequence_id.sql
  ${PROJECT_SOURCE_DIR}/sql/sqlite.sql)
