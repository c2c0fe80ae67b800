// What a SerialCounter relies on when it draws from a reading that is no longer fresh.

#include "schemes/serial/counter.h"
#include "stores/backend.h"
#include "support/catch.h"
#include "support/sql_server.h"

namespace leafd::test {
namespace {

// One node's counter of the serial `bill`.
struct Clerk {
  Clerk(const Database& db, bool is_keyed) : backend(must(open_database(db.url_text(), options))) {
    format.period = serial::Period::endless;
    format.is_in_db = true;
    format.is_keyed = is_keyed;
    context.guard = &guard;
    counter = std::make_unique<serial::SerialCounter>("bill", format, context);
    wait_until("the tables can be used", [&] { return static_cast<bool>(counter->verify()); });
  }

  // Two callers at once. A caller who must try again gets 0.
  Result<IdList> draw(const std::string& first, const std::string& second) const {
    IdList serials;
    for (const auto& outcome :
         TRY(counter->draw(std::vector<serial::Request>{{1, first}, {1, second}})))
      serials.push_back(outcome ? must(*outcome).front().first : 0);
    return serials;
  }

  const StoreOptions options;
  const BackendPointer backend;
  serial::Format format;
  guard::Guard guard{{.address = "clerk", .version = "", .has_serials = true, .serials = {"bill"}},
                     std::make_unique<guard::Marks>(),
                     must(backend->open_records({.has_serials = true})),
                     {}};
  serial::CounterContext context{
      .tables = must(backend->open_serial_tables()),

      // The wait of a node that has just joined is long over.
      .clock = [] { return Clock::now() + 1h; },
      .is_on_redis = [](const std::string&) { return Result<bool>(false); }};
  std::unique_ptr<serial::SerialCounter> counter;
};

}  // namespace

TEST_CASE("a busy counter gives a key the serial that another node has just given it",
          "[sql][pg][contract]") {
  const Database db;
  Clerk busy(db, /*is_keyed=*/true);
  Clerk other(db, /*is_keyed=*/true);
  CHECK(must(busy.draw("a", "b")) == IdList{1, 2});
  CHECK(must(other.draw("c", "d")) == IdList{3, 4});
  CHECK(must(busy.draw("c", "e")).front() == 3);
  CHECK(must(busy.draw("e", "f")) == IdList{5, 6});
}

TEST_CASE("a busy counter notices a loss at its next commit", "[sql][pg][contract]") {
  const bool is_keyed = GENERATE(true, false);
  const Args loss = GENERATE(Args{"DELETE FROM leaf_serial_key WHERE serial_number > 2",
                                  "UPDATE leaf_serial SET last_serial = 2"},
                             Args{"UPDATE leaf_stamp SET highest = 9"},
                             Args{"UPDATE leaf_serial SET lost_in = 0"});
  Database db;
  Clerk busy(db, is_keyed);
  CHECK(must(busy.draw("a", "b")) == IdList{1, 2});
  CHECK(must(busy.draw("c", "d")) == IdList{3, 4});
  for (const std::string& statement : loss) db.run(statement);
  CHECK(busy.draw("e", "f").failed_with(ErrorCode::store_behind));
}

TEST_CASE("a busy counter notices that another name's reading has led to another server", "[sql]") {
  SqlServer server({"--server-id=1"});
  const Database db(server);
  Clerk busy(db, /*is_keyed=*/false);
  CHECK(must(busy.draw("", "")) == IdList{1, 2});
  server.run({"SET GLOBAL server_id = 2"});
  must(busy.context.tables->read("other", {}));
  CHECK(busy.draw("", "").failed_with(ErrorCode::store_unavailable));
  CHECK(must(busy.draw("", "")) == IdList{3, 4});
  CHECK(busy.guard.marks().memory().last.epoch > 1);
}

TEST_CASE("serials are committed on a server that chains transactions", "[sql]") {
  SqlServer server({"--completion-type=CHAIN"});
  Database db(server);
  Clerk clerk(db, /*is_keyed=*/false);
  CHECK(must(clerk.draw("", "")) == IdList{1, 2});
  CHECK(db.number("SELECT MAX(last_serial) FROM leaf_serial") == 2);
}

}  // namespace leafd::test
