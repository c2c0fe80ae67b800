#include "stores/sqlite/backend.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "base/file.h"
#include "support/catch.h"
#include "support/node.h"
#include "support/stores.h"
#include "support/temp_dir.h"

namespace leafd::test {
namespace {

// A file, and an operator's own connection to it.
struct SqliteFixture {
  SqliteFixture() {
    must(sqlite::Database(file).open());
    sqlite3_open(file.c_str(), &connection);
  }
  ~SqliteFixture() { sqlite3_close(connection); }

  void run(const char* sql) const {
    REQUIRE(sqlite3_exec(connection, sql, nullptr, nullptr, nullptr) == SQLITE_OK);
  }

  TempDir dir;
  std::string file = dir / "ids.sqlite";
  std::shared_ptr<TagStore> store = sqlite::open_stores(std::make_shared<sqlite::Database>(file))();
  sqlite3* connection = nullptr;
};

}  // namespace

TEST_CASE_METHOD(SqliteFixture, "a deleted sample tag does not come back to start from 1") {
  CHECK(must(store->list()).rows.at(0).name == "leaf-segment-test");
  run("DELETE FROM leaf_alloc");
  CHECK(must(sqlite::open_stores(std::make_shared<sqlite::Database>(file))()->list()).rows.empty());
}

TEST_CASE_METHOD(SqliteFixture, "SQLite reads a tag's options") {
  CHECK_FALSE(must(store->list()).rows.at(0).options.max_step);
  run("INSERT INTO leaf_tag_option VALUES ('leaf-segment-test', 7, TRUE, 9, NULL, NULL)");
  const TagOptions options = row_of(*store, "leaf-segment-test").options;
  CHECK(options.max_step == 7);
  CHECK(options.strict_order == true);
  CHECK(options.id_limit == 9);
}

TEST_CASE_METHOD(SqliteFixture, "SQLite reserves nothing from a bad or full row") {
  run(GENERATE(
      "UPDATE leaf_alloc SET step = 0", "UPDATE leaf_alloc SET max_id = -1",
      "UPDATE leaf_alloc SET max_id = 'many'", "UPDATE leaf_alloc SET max_id = 1.5",
      "UPDATE leaf_alloc SET max_id = CAST('5000' AS BLOB)",
      "UPDATE leaf_alloc SET max_id = 9223372036854775800",
      "CREATE TRIGGER frozen BEFORE UPDATE ON leaf_alloc BEGIN SELECT RAISE(IGNORE); END"));
  CHECK_FALSE(must(reserve(*store, {"leaf-segment-test", 8})));
}

TEST_CASE_METHOD(SqliteFixture, "SQLite refuses a counter that is stored as text") {
  run("ALTER TABLE leaf_alloc DROP max_id; ALTER TABLE leaf_alloc ADD max_id TEXT DEFAULT '9000'");
  CHECK_FALSE(check_row(row_of(*store, "leaf-segment-test")));
  CHECK_FALSE(must(reserve(*store, {"leaf-segment-test", 1000})));
}

TEST_CASE_METHOD(SqliteFixture, "an operator's open transaction is an outage that passes") {
  run("BEGIN IMMEDIATE");
  CHECK(reserve(*store, {"leaf-segment-test", 1}).failed_with(ErrorCode::store_unavailable));
  run("COMMIT");
  CHECK(range_from(*store, {"leaf-segment-test", 1}).first == 1);
}

TEST_CASE_METHOD(SqliteFixture, "a node is not ready while its SQLite file is locked") {
  const Node node(set({"db=sqlite:" + file, "segment.wait_ms=100", "segment.refresh_seconds=1"}));
  run("BEGIN IMMEDIATE");
  node.wait_for_status("/readyz", 503);
  run("COMMIT");
  node.wait_for_status("/readyz", 200);
}

TEST_CASE("a node is not ready while its SQLite file cannot grow") {
  Node node(set({"segment.wait_ms=100", "segment.refresh_seconds=1"}));
  const auto limit_files_to = [&](const std::string& bytes) {
    must_run({"prlimit", fmt::format("--pid={}", node.process().id()), "--fsize=" + bytes + ":"});
  };
  limit_files_to("4096");
  CHECK(node.draw("leaf-segment-test").status == 503);
  node.wait_for_status("/readyz", 503);
  limit_files_to("unlimited");
  node.wait_for_status("/readyz", 200);
}

TEST_CASE_METHOD(SqliteFixture, "a newer or foreign file is refused and left alone") {
  run("PRAGMA user_version = 99");
  CHECK_THAT(sqlite::Database(file).open().error().detail, has("newer leafd"));

  const std::string notes(1000, 'x');
  CHECK(sqlite::Database(dir.write("notes", notes)).open().needs_operator());
  CHECK(must(read_file(dir / "notes")) == notes);
}

}  // namespace leafd::test
