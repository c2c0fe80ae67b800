find_library(MYSQL_CONNECTOR mysqlcppconn REQUIRED)
leafd_library(PUBLIC leafd_schemes PRIVATE ${MYSQL_CONNECTOR})
leafd_embed(${sql}/leaf_alloc.sql ${sql}/leaf_alloc_stamp.sql ${sql}/leaf_layout.sql
  ${sql}/leaf_tag_option.sql ${sql}/leaf_worker.sql ${sql}/sequence_id.sql)
