#include "store/mysql/schema.h"

#include <array>

#include "base/text.h"
#include "store/mysql/session.h"

namespace leafd::mysql {
namespace {

constexpr std::array tables{
#include "embedded/leaf_alloc.sql.inc"
    ,
#include "embedded/leaf_layout.sql.inc"
    ,
#include "embedded/leaf_tag_option.sql.inc"
    ,
#include "embedded/leaf_worker.sql.inc"
    ,
#include "embedded/sequence_id.sql.inc"
};

}  // namespace

Status create_schema(const MysqlUrl& url) {
  MysqlUrl server = url;
  server.database.clear();
  Status status = Session(server).execute("CREATE DATABASE IF NOT EXISTS " +
                                          identifier(url.database) + " CHARACTER SET utf8mb4");
  Session session(url);
  for (const char* table : tables) {
    if (status) status = session.execute(std::string(trim(table)));
  }
  return status;
}

}  // namespace leafd::mysql
