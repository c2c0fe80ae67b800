#include <fmt/core.h>

#include "support/catch.h"
#include "support/node.h"
#include "support/sql_server.h"

namespace leafd::test {
namespace {

// As Leaf reserves: one transaction that adds step to max_id, and reads the row back.
void reserve_as_leaf(SqlSession& session, IdList& ids) {
  must(session.execute("BEGIN"));
  must(session.execute("UPDATE leaf_alloc SET max_id = max_id + step WHERE biz_tag = 'order'"));
  const auto row =
      must(session.run({"SELECT max_id, step FROM leaf_alloc WHERE biz_tag = 'order'"})).at(0);
  must(session.execute("COMMIT"));
  const std::int64_t step = integer(row.at(1));
  append({.first = integer(row.at(0)) - step, .count = step}, ids);
}

}  // namespace

TEST_CASE("on Leaf's own file and table, a node shares a tag with Leaf and hands it back",
          "[sql]") {
  Database db;
  db.run("DROP TABLE leaf_tag_option, sequence_id");
  db.add_tag("order", 10);
  const TempDir dir;
  const std::string file = dir.write(
      "leaf.properties",
      fmt::format(
          "leaf.name=com.example\r\nleaf.segment.enable=true \r\n"
          "leaf.jdbc.url=jdbc:mysql://127.0.0.1:{}/{}?useSSL=false&autoReconnect=true\r\n"
          "leaf.jdbc.username=leaf\r\nleaf.jdbc.password={}\r\n\r\nleaf.snowflake.enable=false\r\n",
          SqlServer::shared().port(), db.url().database, sql_password));
  Node node(Args{"--config", file} + set(long_waits + Args{"segment.max_step=40"}));

  std::vector<IdList> drawn = in_parallel(4, [&](int caller) {
    SqlSession leaf(mysql::hosts_of(db.url()));
    HttpClient client(node.port());
    IdList ids;
    for (int i = 0; i < 150; ++i) {
      if (caller < 2) {
        reserve_as_leaf(leaf, ids);
      } else {
        std::ranges::copy(client.get(segment_route + "order?count=10").ids(),
                          std::back_inserter(ids));
      }
    }
    return ids;
  });
  node.stop();
  SqlSession leaf(mysql::hosts_of(db.url()));
  reserve_as_leaf(leaf, drawn.emplace_back());
  CHECK(count_duplicates(drawn) == 0);
  CHECK(drawn.back().size() == 10);
}

}  // namespace leafd::test
