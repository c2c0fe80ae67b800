#include "store/mysql/registry.h"

#include <fmt/core.h>

#include "store/sql_registry.h"

namespace leafd::mysql {
namespace {

class MysqlRegistry final : public SqlRegistry {
 public:
  MysqlRegistry(std::shared_ptr<PrimaryFinder> primary, const std::string& scheme)
      : SqlRegistry(scheme, {fmt::format("{} DIV 1000", server_unix_us), "INSERT IGNORE",
                             "SELECT ROW_COUNT()"}),
        session_(std::move(primary)) {}

 private:
  Result<Rows> run(const std::vector<std::string>& statements) override {
    Result<Rows> rows = session_.run(statements);
    if (!rows.failed_with(ErrorCode::misconfigured)) return rows;

    const Result<Rows> tables =
        session_.run({"SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() "
                      "AND table_name IN ('leaf_layout', 'leaf_worker')"});
    if (!tables || tables->size() == 2) return rows;
    return Error{ErrorCode::disabled,
                 fmt::format("{} shows no tables leaf_layout and leaf_worker; run `leafd init-db`, "
                             "and give the user the grants in docs/stores.md",
                             describe(session_.url()))};
  }

  Session session_;
};

}  // namespace

std::unique_ptr<snowflake::WorkerRegistry> worker_registry(std::shared_ptr<PrimaryFinder> primary,
                                                           const std::string& scheme) {
  return std::make_unique<MysqlRegistry>(std::move(primary), scheme);
}

}  // namespace leafd::mysql
