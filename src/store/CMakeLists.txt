add_library(leafd_store STATIC
  database_url.cpp
  mysql/catalog.cpp
  mysql/checkup.cpp
  mysql/connection.cpp
  mysql/key_column.cpp
  mysql/leaf_alloc_store.cpp
  mysql/primary_finder.cpp
  mysql/registry.cpp
  mysql/role.cpp
  mysql/row_changes.cpp
  mysql/schema.cpp
  mysql/session.cpp
  mysql/stamps.cpp
  mysql/stub_store.cpp
  mysql/tag_query.cpp
  mysql/ticket_classes.cpp
  mysql/verdict_file.cpp
  redis/connection.cpp
  redis/lock_store.cpp
  redis/pipeline.cpp
  redis/serial_store.cpp
  redis/server.cpp
  redis/session.cpp
  redis/tag_store.cpp
  sql_registry.cpp
  sqlite/database.cpp
  sqlite/registry.cpp
  sqlite/sqlite_store.cpp
  zookeeper/client.cpp
  zookeeper/registry.cpp)
target_link_libraries(leafd_store PUBLIC leafd_lock leafd_segment leafd_serial leafd_snowflake
  PRIVATE ${HIREDIS} ${MYSQL_CONNECTOR} ${ZOOKEEPER} SQLite::SQLite3 nlohmann_json::nlohmann_json)
target_compile_definitions(leafd_store PRIVATE THREADED) # For ZooKeeper's synchronous calls.
leafd_embed(leafd_store
  redis/lua/history.lua redis/lua/lock.lua redis/lua/serial.lua redis/lua/tags.lua
  ${PROJECT_SOURCE_DIR}/sql/leaf_alloc.sql
  ${PROJECT_SOURCE_DIR}/sql/leaf_alloc_stamp.sql
  ${PROJECT_SOURCE_DIR}/sql/leaf_layout.sql
  ${PROJECT_SOURCE_DIR}/sql/leaf_tag_option.sql
  ${PROJECT_SOURCE_DIR}/sql/leaf_worker.sql
  ${PROJECT_SOURCE_DIR}/sql/sequence_id.sql
  ${PROJECT_SOURCE_DIR}/sql/sqlite.sql)
