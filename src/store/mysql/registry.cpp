#include "store/mysql/registry.h"

#include <fmt/core.h>

#include "store/mysql/session.h"
#include "store/sql_registry.h"

namespace leafd::mysql {
namespace {

class MysqlRegistry final : public SqlRegistry {
 public:
  // Not UNIX_TIMESTAMP(NOW()), which is ambiguous when summer time ends.
  MysqlRegistry(MysqlUrl url, const std::string& scheme)
      : SqlRegistry(scheme, {"TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000",
                             "INSERT IGNORE", "SELECT ROW_COUNT()"}),
        url_(std::move(url)) {}

 private:
  Result<Rows> run(const std::vector<std::string>& statements) override {
    if (!session_) session_.emplace(url_);
    Result<Rows> rows = session_->run(statements);
    if (!rows.failed_with(ErrorCode::misconfigured)) return rows;

    const Result<Rows> tables =
        session_->run({"SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() "
                       "AND table_name IN ('leaf_layout', 'leaf_worker')"});
    if (!tables || tables->size() == 2) return rows;
    return Error{ErrorCode::disabled,
                 fmt::format("{} shows no tables leaf_layout and leaf_worker; run `leafd init-db`, "
                             "and give the user the grants in docs/stores.md",
                             describe(url_))};
  }

  const MysqlUrl url_;
  std::optional<Session> session_;
};

}  // namespace

std::unique_ptr<snowflake::WorkerRegistry> worker_registry(const MysqlUrl& url,
                                                           const std::string& scheme) {
  return std::make_unique<MysqlRegistry>(url, scheme);
}

}  // namespace leafd::mysql
