#include <sys/wait.h>
#include <unistd.h>

#include "leafd/allocator.h"
#include "support/catch.h"
#include "support/fault_proxy.h"
#include "support/node.h"
#include "support/sql_server.h"

namespace leafd::test {
namespace {

// An allocator with a state directory and a database of its own.
struct Embedded {
  Database db;
  FaultProxy proxy{db.url().hosts.at(0).port};
  TempDir state;
  Allocator ids{{"db", db.url_text(proxy.port())},
                {"state_dir", state.path()},
                {"segment.refresh_seconds", "1"}};
};

std::string code_thrown_by(const std::function<void()>& call) {
  try {
    call();
  } catch (const Exception& failure) {
    return failure.code();
  }
  return "nothing";
}

template <typename Handle>
IdList draw_from(Handle& handle, std::int64_t count) {
  IdList ids(count);
  for (std::int64_t& id : ids) id = handle.next();
  return ids;
}

}  // namespace

TEST_CASE("the library draws from SQLite, and goes on after a restart") {
  const TempDir state;
  const auto open = [&] {
    return Allocator({{"state_dir", state.path()}}).tag("leaf-segment-test");
  };
  {
    const Tag tag = open();  // It outlives its allocator.
    Cursor cursor = tag.cursor();
    CHECK(draw_from(tag, 10) == ids_from(1, 10));
    CHECK(tag.take(3) == ids_from(11, 3));
    CHECK(draw_from(cursor, 10) == ids_from(14, 10));
    CHECK(tag.take(0).empty());
    CHECK(code_thrown_by([&] { tag.take(-1); }) == "bad_request");
    CHECK(code_thrown_by(open) == "cannot_start");
  }
  CHECK(open().next() > 23);
}

TEST_CASE("mixing next() and take() skips few IDs") {
  const TempDir state;
  const Tag tag = Allocator({{"state_dir", state.path()}}).tag("leaf-segment-test");
  for (int turn = 0; turn < 300; ++turn) {
    draw_from(tag, 50);
    tag.take(50);
  }
  CHECK(tag.next() <= 30'000 + 30'000 / 16);
}

TEST_CASE("the library names what is wrong") {
  const TempDir state;
  CHECK_THROWS_WITH(Allocator({{"state", "x"}}), has(R"(unknown setting "state")"));
  CHECK(code_thrown_by([&] {
          Allocator({{"state_dir", state.path()}, {"segment.source", "off"}});
        }) == "bad_setting");
  const Allocator ids({{"state_dir", state.path()}});
  CHECK(code_thrown_by([&] { ids.tag("missing").next(); }) == "unknown_tag");
  CHECK(code_thrown_by([&] { ids.tag("\xff"); }) == "bad_request");
}

TEST_CASE_METHOD(Embedded, "tags, cursors and a daemon share no ID, and each thread's rise",
                 "[sql]") {
  db.add_tag("order", 1000);
  const Node daemon(Args{"--db", db.url_text()});
  const Tag orders = ids.tag("order");
  const std::vector<IdList> lists = in_parallel(7, [&](int thread) {
    if (thread == 0) return daemon.draw("order?count=100000").ids();
    Cursor cursor = orders.cursor();
    if (thread <= 2) return draw_from(cursor, 100'000);
    IdList drawn;
    while (drawn.size() < 100'000) {
      for (const std::int64_t id : draw_from(orders, 1000)) drawn.push_back(id);
      if (thread == 3) drawn.push_back(orders.take(2).back());
    }
    return drawn;
  });
  CHECK(count_duplicates(lists) == 0);
  CHECK(std::ranges::all_of(lists, rises));
}

TEST_CASE_METHOD(Embedded, "the library buffers no ID of a strict tag", "[sql][pg]") {
  db.add_tag("tables", 1000);
  db.run("INSERT INTO leaf_tag_option (biz_tag, strict_order) VALUES ('tables', TRUE)");
  const Node daemon(Args{"--db", db.url_text()} + set(long_waits));
  const Tag tables = ids.tag("tables");
  Cursor cursor = tables.cursor();
  IdList drawn;
  for (int turn = 0; turn < 60; ++turn) {
    for (const std::int64_t id : {tables.next(), daemon.next_id("tables"), cursor.next()})
      drawn.push_back(id);
  }
  CHECK(rises(drawn));
}

TEST_CASE_METHOD(Embedded, "handles drop their blocks when their tag is deleted", "[sql]") {
  db.add_tag("order", 100'000'000);
  const Tag orders = ids.tag("order");
  Cursor cursor = orders.cursor();
  draw_from(orders, 1'000'000);
  draw_from(cursor, 1'000'000);
  db.run("DELETE FROM leaf_alloc");
  // A new handle has no block, so it shows what the node knows.
  const auto is_gone = [](auto&& handle) {
    return code_thrown_by([&] { handle.next(); }) == "unknown_tag";
  };
  wait_until("the node notices", [&] { return is_gone(ids.tag("order")); });
  int draws = 0;
  wait_until("both notice", [&] { return ++draws > 0 && is_gone(orders) && is_gone(cursor); });
  CHECK(draws < 500);  // That takes 2.5 s, and would use up only a small part of a block.
}

TEST_CASE_METHOD(Embedded, "the library serves its buffer in an outage, and then fails", "[sql]") {
  db.add_tag("order", 1000);
  const Tag orders = ids.tag("order");
  orders.next();
  proxy.block_requests("leaf_alloc");
  CHECK(draw_from(orders, 900).back() <= 1000);
  CHECK(code_thrown_by([&] { draw_from(orders, 100); }) == "store_unavailable");
  proxy.block_requests("");
  std::int64_t id = 0;
  wait_until("it recovers",
             [&] { return code_thrown_by([&] { id = orders.next(); }) == "nothing"; });
  CHECK(id == 1001);
}

TEST_CASE_METHOD(Embedded, "a forked child cannot draw, and leaves its parent unharmed",
                 "[sql][pg]") {
  db.add_tag("order", 100'000);
  std::optional<Tag> orders = ids.tag("order");
  std::optional<Cursor> cursor = orders->cursor();
  const IdList before = draw_from(*orders, 5000);
  draw_from(*cursor, 5000);
  const pid_t child = ::fork();
  if (child == 0) {
    const bool refuses = code_thrown_by([&] { orders->next(); }) == "forked" &&
                         code_thrown_by([&] { cursor->next(); }) == "forked" &&
                         code_thrown_by([&] { orders->take(2); }) == "forked" &&
                         code_thrown_by([&] { ids.tag("order").next(); }) == "forked";
    cursor.reset();
    orders.reset();
    { const Allocator last = std::move(ids); }
    ::_exit(refuses ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(count_duplicates({before, orders->take(500'000)}) == 0);
}

TEST_CASE("the library leaves its host's logger and signals alone", "[sql][pg]") {
  Database db;
  db.add_tag("order", 1000);
  const TempDir state;
  const std::string output =
      must_run({"env", "--default-signal=PIPE", LIBRARY_HOST_PATH, db.url_text(), state.path()});
  CHECK_THAT(output, has("handler: info ranges come from") && has("ID 1\n"));
  CHECK_THAT(output, has("SIGPIPE is as it was") && has("received SIGTERM"));
  // This is how spdlog's default logger would have written the line.
  CHECK_THAT(output, !has("[info]"));
}

}  // namespace leafd::test
