#include <sys/resource.h>

#include "support/catch.h"
#include "support/node.h"
#include "support/sql_server.h"

namespace leafd::test {
namespace {

std::string pipelined(const std::string& target, int times) {
  std::string bytes;
  for (int i = 0; i < times; ++i) bytes += "GET " + target + " HTTP/1.1\r\nHost: x\r\n\r\n";
  return bytes;
}

}  // namespace

TEST_CASE("pipelined requests are answered in order, across refills and a half-close") {
  const Node node;
  HttpClient client(node.port());
  client.wire().send(pipelined(sample_route + "?count=700", 100));
  client.wire().stop_sending();
  for (int i = 0; i < 100; ++i) REQUIRE(client.read().ids() == ids_from(1 + i * 700, 700));
  CHECK(client.hangs_up());
}

TEST_CASE("HTTP/1.0 closes unless it asks for keep-alive") {
  const Node node;
  HttpClient client(node.port());
  client.wire().send("GET " + sample_route + " HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n");
  CHECK(client.read().headers["Connection"] == "keep-alive");
  client.wire().send("GET " + sample_route + " HTTP/1.0\r\n\r\n" + pipelined(sample_route, 1));
  CHECK(client.read().body == "2");
  CHECK(client.read().status == 0);
  CHECK(node.next_id("leaf-segment-test") == 3);
}

TEST_CASE("a request without a Host is told so, and uses up no ID") {
  const Node node;
  HttpClient client(node.port());
  client.wire().send("GET " + sample_route + " HTTP/1.1\r\n\r\n");
  const Response reply = client.read();
  CHECK(reply.problem() == "400 bad_request");
  CHECK_THAT(reply.body, has("Host"));
  CHECK(node.next_id("leaf-segment-test") == 1);
}

TEST_CASE("a field after the body does not count as a header") {
  const Node node(set({R"(auth.tokens=[{"token": "t"}])"}));
  HttpClient client(node.port());
  client.wire().send("POST " + sample_route +
                     " HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n"
                     "0\r\nAuthorization: Bearer t\r\n\r\n");
  CHECK(client.read().status == 401);
}

TEST_CASE("a client that expects 100 Continue gets it") {
  const Node node;
  HttpClient client(node.port());
  client.wire().send("POST " + sample_route +
                     " HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
  CHECK(client.read().status == 100);
  client.wire().send("{}");
  CHECK(client.read().body == "1");
}

TEST_CASE("an oversized request gets its refusal before the connection ends") {
  const Node node;
  HttpClient client(node.port());
  client.wire().send("POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 500000\r\n\r\n" +
                     std::string(500'000, 'x'));
  CHECK(client.read().problem() == "413 bad_request");
  CHECK(client.hangs_up());
}

TEST_CASE("nothing is read after a body whose end is in doubt") {
  const Node node;
  for (const auto& [rest, status] :
       {std::pair("1.1\r\nHost: x\r\nTransfer-Encoding: gzip\r\n\r\n", 400),
        std::pair("1.0\r\nConnection: keep-alive\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
                  200)}) {
    HttpClient client(node.port());
    client.wire().send("GET /healthz HTTP/" + (rest + pipelined(sample_route, 1)));
    CHECK(client.read().status == status);
    CHECK(client.hangs_up());
  }
}

TEST_CASE("slow and idle clients are let go") {
  const Node node(set({"http.transfer_seconds=1", "http.idle_seconds=1"}));
  const HttpClient idle(node.port());
  HttpClient slow(node.port());
  slow.wire().send("GET / HTTP/1.1\r\nHost: x\r\nX: ");
  wait_until("the trickle is cut off", [&] { return !slow.wire().send("x"); });
  CHECK(slow.read().status == 408);
  CHECK(idle.hangs_up());
}

TEST_CASE("a client that reads slowly but steadily gets all its replies") {
  const Node node(set({"http.transfer_seconds=2"}));
  const std::unique_ptr<Wire> wire = Wire::connect(node.port(), /*segment_bytes=*/0);
  wire->send(pipelined(sample_route + "?count=100000", 12) + "GET " + sample_route +
             " HTTP/1.0\r\n\r\n");
  std::string received = wire->receive();
  // At this pace, the kernel reports no room for a write within the limit.
  for (const Time end = Clock::now() + 3s; Clock::now() < end; std::this_thread::sleep_for(100ms))
    received += wire->receive();
  for (std::string more; !(more = wire->receive()).empty();) received += more;
  CHECK(received.ends_with("\r\n\r\n1200001"));
}

TEST_CASE("a client that never reads is not read from, and is dropped") {
  const Node node(set({"http.transfer_seconds=1"}) + Args{"--threads", "1"});
  const HttpClient deaf(node.port());
  deaf.wire().send(pipelined(sample_route + "?count=100000", 500));
  wait_until("the client is dropped", [&] {
    REQUIRE(node.get("/healthz").status == 200);
    return !deaf.wire().send("\r\n");
  });
  CHECK(node.next_id("leaf-segment-test") < 10'000'000);
}

TEST_CASE("large replies beyond the memory budget wait their turn, and arrive whole") {
  const Node node(set(long_waits + Args{"threads=1", "http.transfer_seconds=600"}));
  // Long IDs fill the budget with less work, which counts under the sanitizers.
  must_run({leafd_path, "--state-dir", node.state_dir(), "tag", "set", "leaf-segment-test",
            "--max-id", "1000000000000000000"});
  const std::vector<IdList> replies = in_parallel(48, [&](int) {
    HttpClient client(node.port());
    client.wire().send(pipelined(sample_route + "?count=100000&format=json", 2));
    IdList statuses(2);
    for (std::int64_t& status : statuses) status = client.read().status;
    return statuses;
  });
  CHECK(replies == std::vector(48, IdList(2, 200)));
}

// Among the soak tests, because a sanitizer cannot live under such a cap.
TEST_CASE("under a memory cap, abusive clients are refused while others are served", "[soak]") {
  Database db;
  db.add_numbered_tags(1000);                                    // These fill a page of /api/tags.
  db.run("UPDATE leaf_alloc SET max_id = 1000000000000000000");  // Long IDs make large replies.
  const Node node(
      set({"db=" + db.url_text(), "threads=2", "http.transfer_seconds=2", "http.idle_seconds=2"}),
      {"prlimit", "--data=280000000"});
  const std::vector<std::pair<std::string, int>> abuses{
      {"GET / HTTP/1.1\r\nHost: x\r\nX: " + std::string(15'000, 'x'), 408},
      {"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 60000\r\n\r\n" + std::string(50'000, 'x'),
       408},
      {"GET /" + std::string(50'000, 'x'), 414},
      {"GET / HTTP/1.1\r\nHost: x\r\nX: " + std::string(50'000, 'x'), 431},
      {"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 9000000000\r\n\r\n", 413},
      {"\x16\x03\x01 no HTTP\r\n\r\n", 400}};
  std::vector<std::pair<HttpClient, int>> refused;
  std::vector<HttpClient> deaf;
  for (int i = 0; i < 150; ++i) {
    for (const auto& [bytes, status] : abuses)
      refused.emplace_back(HttpClient(node.port()), status).first.wire().send(bytes);
    // Unbounded, these replies would take 15 GB.
    deaf.emplace_back(node.port())
        .wire()
        .send(pipelined(segment_route + "tag00000?count=100000", 50));
    deaf.emplace_back(node.port()).wire().send(pipelined("/api/tags", 100));
    REQUIRE(node.draw("tag00001").status == 200);
  }
  for (auto& [client, status] : refused) CHECK(client.read().status == status);
  wait_until("the deaf are dropped", [&] {
    REQUIRE(node.draw("tag00001").status == 200);
    return std::ranges::none_of(
        deaf, [](const HttpClient& client) { return client.wire().send("\r\n"); });
  });
}

TEST_CASE("connections beyond the cap are told so") {
  const Node node(set({"http.max_connections=3"}));
  std::vector<HttpClient> held = ask_at_once(node.port(), 3, "/healthz");
  for (HttpClient& client : held) CHECK(client.read().status == 200);
  Response refusal = node.get("/healthz");
  CHECK(refusal.problem() == "503 overloaded");
  CHECK(refusal.headers["Retry-After"] == "1");
  held.clear();
  node.wait_for_status("/healthz", 200);
}

TEST_CASE("a node survives running out of file descriptors") {
  Node node;
  HttpClient early(node.port());
  CHECK(early.get(sample_route).body == "1");
  const rlimit few{64, 64};
  REQUIRE(::prlimit(node.process().id(), RLIMIT_NOFILE, &few, nullptr) == 0);

  std::vector<HttpClient> crowd = ask_at_once(node.port(), 100, "/healthz");
  node.wait_for_log("cannot accept");
  CHECK(early.get(sample_route).body == "2");
  crowd.clear();
  CHECK(node.next_id("leaf-segment-test") == 3);
}

}  // namespace leafd::test
