#pragma once

#include "stores/mysql/connection.h"
#include "stores/sql/session.h"

namespace leafd::mysql {

SqlHosts hosts_of(const MysqlUrl& url);

// A database, and the finder of its primary. Copies share the finder.
struct Primary {
  MysqlUrl url;
  std::shared_ptr<PrimaryFinder> finder = std::make_shared<PrimaryFinder>(hosts_of(url));
};

// An SqlSession on MySQL or MariaDB.
class Session : public SqlSession {
 public:
  explicit Session(const MysqlUrl& url) : Session(Primary{url}) {}
  explicit Session(const Primary& primary) : SqlSession(primary.finder), url_(primary.url) {}

  const MysqlUrl& url() const { return url_; }

 private:
  MysqlUrl url_;
};

}  // namespace leafd::mysql
