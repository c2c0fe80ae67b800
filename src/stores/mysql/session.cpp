#include "stores/mysql/session.h"

#include "stores/mysql/role.h"

namespace leafd::mysql {
namespace {

class RoleCheckedConnection final : public CheckedConnection {
 public:
  explicit RoleCheckedConnection(MysqlUrl url) : connection_(std::move(url)) {}

  Result<std::vector<Rows>> send(const std::vector<std::string>& statements) override {
    if (role_.checks().empty()) role_ = TRY(Role::discover(connection_));
    std::vector<std::string> all = role_.checks();
    const auto checks = std::ssize(all);
    all.insert(all.end(), statements.begin(), statements.end());
    std::vector<Rows> answers = TRY(connection_.send(all));
    TRY(role_.judge(answers));
    answers.erase(answers.begin(), answers.begin() + checks);
    return answers;
  }

  SqlFault last_fault() const override { return connection_.last_fault(); }
  ServerIdentity server() const override { return role_.identity(); }

 private:
  Connection connection_;
  Role role_;
};

}  // namespace

SqlHosts hosts_of(const MysqlUrl& url) {
  return {url.hosts, url.database, url.timeout, "read_only", [url](const HostPort& host) {
            return std::make_unique<RoleCheckedConnection>(on_host(url, host));
          }};
}

}  // namespace leafd::mysql
