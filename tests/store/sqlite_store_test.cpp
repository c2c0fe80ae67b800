#include "store/sqlite/sqlite_store.h"

#include <sqlite3.h>

#include "base/file.h"
#include "support/catch.h"
#include "support/temp_dir.h"

namespace leafd::test {
namespace {

// A file, and an operator's own connection to it.
struct SqliteFixture {
  SqliteFixture() { sqlite3_open(file.c_str(), &connection); }
  ~SqliteFixture() { sqlite3_close(connection); }

  void run(const char* sql) const {
    REQUIRE(sqlite3_exec(connection, sql, nullptr, nullptr, nullptr) == SQLITE_OK);
  }

  TempDir dir;
  std::string file = dir / "ids.sqlite";
  std::shared_ptr<RangeStore> store = must(sqlite::open_stores(file))();
  sqlite3* connection = nullptr;
};

}  // namespace

TEST_CASE_METHOD(SqliteFixture, "a deleted sample tag does not come back to start from 1") {
  CHECK(must(store->list()).at(0).name == "leaf-segment-test");
  run("DELETE FROM leaf_alloc");
  CHECK(must(must(sqlite::open_stores(file))()->list()).empty());
}

TEST_CASE_METHOD(SqliteFixture, "SQLite reads a tag's options") {
  CHECK_FALSE(must(store->list()).at(0).options.max_step);
  run("INSERT INTO leaf_tag_option VALUES ('leaf-segment-test', 7, TRUE, 9)");
  const TagOptions options = must(must(store->find("leaf-segment-test"))).options;
  CHECK(options.max_step == 7);
  CHECK(options.strict_order == true);
  CHECK(options.id_limit == 9);
}

TEST_CASE_METHOD(SqliteFixture, "SQLite reserves nothing from a bad or full row") {
  run(GENERATE("UPDATE leaf_alloc SET step = 0", "UPDATE leaf_alloc SET max_id = -1",
               "UPDATE leaf_alloc SET max_id = 'many'", "UPDATE leaf_alloc SET max_id = 1.5",
               "UPDATE leaf_alloc SET max_id = 9223372036854775800"));
  CHECK_FALSE(must(store->reserve("leaf-segment-test", 8)));
}

TEST_CASE_METHOD(SqliteFixture, "an operator's open transaction is an outage that passes") {
  run("BEGIN IMMEDIATE");
  CHECK(store->reserve("leaf-segment-test", 1).failed_with(ErrorCode::store_unavailable));
  run("COMMIT");
  CHECK(must(must(store->reserve("leaf-segment-test", 1))).first == 1);
}

TEST_CASE_METHOD(SqliteFixture, "a newer or foreign file is refused and left alone") {
  run("PRAGMA user_version = 99");
  CHECK_THAT(sqlite::open_stores(file).error().detail, has("newer leafd"));

  const std::string notes(1000, 'x');
  CHECK(sqlite::open_stores(dir.write("notes", notes)).failed_with(ErrorCode::misconfigured));
  CHECK(must(read_file(dir / "notes")) == notes);
}

}  // namespace leafd::test
