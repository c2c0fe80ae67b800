#include "schemes/segment/marks.h"

#include "base/file.h"
#include "support/catch.h"
#include "support/temp_dir.h"

namespace leafd::test {
namespace {

struct MarksFixture {
  std::shared_ptr<Marks> open(const std::vector<std::string>& hosts = {"a:1"}) const {
    return must(Marks::open(dir.path(), {scope.identity, hosts}));
  }

  TempDir dir;
  MarkScope scope{{"leaf_alloc", "leaf"}, {"a:1"}};
  std::string path = dir / file_name(scope);
};

}  // namespace

TEST_CASE_METHOD(MarksFixture, "a file of format version 1 opens whole") {
  dir.write("marks-leaf_alloc-7ae9c3dd",
            "3957bf24 {\"hosts\":[\"a:1\"],\"version\":1}\n"
            "41df4200 [\"order\",1001,7,false]\n"
            "fda4be70 sealed\n"
            "3c8112e6 [\"order\",9223372036854775807,8,false]\n");
  CHECK(open()->get("order") == Mark{.max_id = int64_max, .origin = 8});
}

TEST_CASE_METHOD(MarksFixture, "marks only rise, and their file stays small") {
  const auto marks = open();
  for (std::int64_t round = 1; round <= 100; ++round) {
    for (int tag = 0; tag < 500; ++tag) marks->vouch("\"\n" + std::to_string(tag), round, 7, 0);
    marks->save();
  }
  marks->vouch("\"\n0", 1, 7, 0);
  marks->save();
  CHECK(must(journal::read(path)).size() < 12'000);
  CHECK(must(open()->get("\"\n0")).max_id == 100);
}

TEST_CASE_METHOD(MarksFixture, "beyond a limit, a mark goes once its tag was missing for a day") {
  const auto marks = open();
  for (const char* tag : {"alive", "deleted", "flickering", "reused"}) marks->vouch(tag, 100, 7, 0);
  const Time start = Clock::now();
  marks->limit_deleted({}, start - 48h, 4);
  marks->limit_deleted({}, start, 4);
  CHECK(marks->all().size() == 4);

  marks->limit_deleted({}, start, 1);
  marks->limit_deleted({{"alive"}, {"flickering"}}, start + 23h, 1);
  CHECK(marks->all().size() == 4);

  marks->raise("reused", 200);
  marks->limit_deleted({{"alive"}}, start + 24h, 1);
  CHECK_FALSE(marks->get("deleted"));
  CHECK(marks->all().size() == 3);
}

TEST_CASE_METHOD(MarksFixture, "a mark turns foreign only when all hosts change") {
  const auto marks = open();
  marks->vouch("order", 100, 7, 0);
  marks->save();
  CHECK_FALSE(must(open({"b:1", "a:1"})->get("order")).is_foreign);
  CHECK(must(open({"c:1"})->get("order")).is_foreign);
  CHECK(must(open({"c:1"})->get("order")).is_foreign);
  CHECK_FALSE(must(Marks::open(dir.path(), {{"leaf_alloc", "other"}, {"c:1"}}))->get("order"));
}

TEST_CASE_METHOD(MarksFixture, "a failover is remembered when the first primary is back") {
  const auto marks = open();
  marks->vouch("order", 100, 7, 0);
  marks->doubt_origin("order", 8);
  CHECK(must(marks->get("order")).origin == 7);
  marks->doubt_origin("order", 7);
  marks->raise("order", 200);
  CHECK(must(marks->get("order")).origin != 7);
}

TEST_CASE_METHOD(MarksFixture, "marks that could not be saved are saved later") {
  const auto marks = open();
  std::filesystem::remove(path);
  marks->vouch("order", 100, 7, 0);
  marks->save();
  marks->save();
  CHECK(must(open()->get("order")).max_id == 100);
}

TEST_CASE_METHOD(MarksFixture, "while no file can be written, only a listing tries again") {
  const auto marks = open();
  std::filesystem::remove_all(dir.path());
  marks->vouch("order", 100, 7, 0);
  marks->save();  // This fails to append,
  marks->save();  // and this to write all marks anew.
  std::filesystem::create_directory(dir.path());
  marks->save();
  CHECK_FALSE(std::filesystem::exists(path));

  marks->save_or_rewrite();
  marks->raise("order", 200);
  marks->save();
  CHECK(must(read_marks(path)).marks.at("order").max_id == 200);
}

TEST_CASE_METHOD(MarksFixture, "a file that was closed cleanly and then cut short is damaged") {
  {
    const auto marks = open();
    marks->vouch("order", 100, 7, 0);
    marks->save();
  }
  const std::string whole = must(read_file(path));
  for (std::size_t size = 0; size < whole.size(); ++size) {
    dir.write(file_name(scope), whole.substr(0, size));
    const Result<MarkFile> file = read_marks(path);
    REQUIRE_FALSE(file);
    CHECK_THAT(file.error().detail, has("damaged"));
  }
}

TEST_CASE_METHOD(MarksFixture, "a mark keeps its renewal and its floor through a restart") {
  {
    const auto marks = open();
    marks->vouch("order", 100, 7, 55);
    marks->set_floored("order", true);
  }
  CHECK(open()->get("order") ==
        Mark{.max_id = 100, .origin = 7, .renewal = 55, .is_floored = true});
}

TEST_CASE_METHOD(MarksFixture, "a file of a newer version is refused") {
  must(journal::replace(path, {R"({"version":2})"}));
  CHECK_THAT(Marks::open(dir.path(), scope).error().detail, has("newer leafd"));
}

}  // namespace leafd::test
