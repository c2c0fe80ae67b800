#include <fmt/core.h>

#include <atomic>
#include <csignal>

#include "base/file.h"
#include "load/report.h"
#include "support/catch.h"
#include "support/node.h"

namespace leafd::test {
namespace {

// Answers the requests of one connection after another as told, and hangs up on an empty answer.
class ScriptedServer {
 public:
  explicit ScriptedServer(const std::function<std::string(int)>& answer)
      : thread_([this, answer] {
          int request = 0;
          while (const std::unique_ptr<Wire> wire = listener_->accept()) {
            while (!wire->receive().empty()) {
              const std::string reply = answer(++request);
              if (reply.empty() || !wire->send(reply)) break;
            }
          }
        }) {}
  ~ScriptedServer() { listener_->cut(); }

  std::string url() const { return url_of(port_); }

 private:
  const std::uint16_t port_ = free_port();
  const std::unique_ptr<Wire> listener_ = Wire::listen(port_);
  std::jthread thread_;
};

// Chunked, as a servlet container may send it.
std::string reply_of(int id, int status = 200) {
  return fmt::format("HTTP/1.1 {} \r\nTransfer-Encoding: chunked\r\n\r\n{:x}\r\n{}\r\n0\r\n\r\n",
                     status, std::to_string(id).size(), id);
}

struct LoadRun {
  explicit LoadRun(const Args& args)
      : finished(run(Args{leaf_load_path, "--json", dir / "json", "--html", dir / "html", "--svg",
                          dir / "svg"} +
                     args)),
        results(must(load::from_json_text(must(read_file(dir / "json"))))) {}

  TempDir dir;
  Finished finished;
  load::Results results;
};

const Args fifty_requests{"--connections=1", "--rate=100", "--duration=0.5", "--timeout=60"};

}  // namespace

TEST_CASE("leaf-load draws batches from several tags, and reports in every form") {
  const Node node(set({"segment.auto_create=true", "segment.wait_ms=60000"}));
  const LoadRun load(
      Args{url_of(node.port()), "--tag", "a", "--tag", "订单 1", "--count=10", "--max-errors=0"} +
      fifty_requests);
  CHECK(load.finished.exit_code == 0);
  CHECK(load.results.ids == 500);
  CHECK(node.next_id("a") == 251);
  CHECK_THAT(must(read_file(load.dir / "html")), has("<svg") && !has("src="));
  CHECK_THAT(must_run({leaf_load_path, "--compare", load.dir / "json", load.dir / "json"}),
             has(" 500 "));
}

TEST_CASE("leaf-load fails on a server that repeats an ID") {
  const ScriptedServer server([](int request) { return reply_of(request == 40 ? 7 : request); });
  const LoadRun load(Args{server.url()} + fifty_requests);
  CHECK(load.finished.exit_code == 1);
  CHECK(load.results.duplicates == 1);
  CHECK(load.results.out_of_order == 1);
  CHECK_THAT(load.finished.output, has("The first duplicate was 7"));
}

TEST_CASE("the report gives the verdict and the criteria first, and marks the spike") {
  // The spike has the requests from 11 to 70.
  const ScriptedServer server(
      [](int request) { return reply_of(request, request == 40 ? 503 : 200); });
  const LoadRun load({server.url(), "--connections=1", "--timeout=60", "--profile=spike",
                      "--rate=32", "--peak=192", "--duration=0.9375", "--quiet"});
  REQUIRE(load.results.phases.size() == 3);
  CHECK(load.results.phases[0].requests == 10);
  CHECK(load.results.phases[1].requests == 60);
  CHECK(load.results.phases[1].errors == 1);
  CHECK(load.results.phases[2].errors == 0);
  CHECK(load.finished.exit_code == 1);
  const std::string verdict = "Failed: 1 request failed";
  const std::string criteria = "Criteria: a complete run, no duplicates, at most 0 failed requests";
  CHECK(load.finished.output.starts_with(verdict));
  const std::string html = must(read_file(load.dir / "html"));
  const std::string svg = must(read_file(load.dir / "svg"));
  for (const std::string& report : {load.finished.output, html, svg}) {
    CHECK(report.find(verdict) < report.find(criteria));
    CHECK(report.find(criteria) < report.find("spike"));
  }
  CHECK_THAT(html, has(server.url()) && has("after the spike") && has("<rect class='spike'"));
  CHECK_THAT(svg, has("<rect class='spike'"));
  CHECK(must(read_file(load.dir / "json")).starts_with("{\n \"passed\": false,\n \"failure\""));
}

TEST_CASE("leaf-load fails a run that is interrupted before its spike") {
  std::atomic<bool> has_begun = false;
  const ScriptedServer server([&](int request) {
    has_begun = true;
    return reply_of(request);
  });
  const TempDir dir;
  Process load({leaf_load_path, server.url(), "--connections=1", "--timeout=60", "--profile=spike",
                "--rate=10", "--peak=20", "--duration=900", "--json", dir / "json"});
  wait_until("the load has begun", [&] { return has_begun.load(); });
  load.signal(SIGINT);
  CHECK(load.wait() == 1);
  CHECK_THAT(load.output(), has("Failed: the run was cut short") && has("not run"));
  CHECK(run({leaf_load_path, "--compare", dir / "json"}).exit_code == 1);
}

TEST_CASE("leaf-load gives failures by cause, node and tag") {
  const Node knows_all(set({"segment.auto_create=true", "segment.wait_ms=60000"}));
  const Node knows_none(set({"segment.wait_ms=60000"}));
  const LoadRun load({url_of(knows_all.port()) + segment_route + "known",
                      url_of(knows_none.port()) + segment_route + "missing", "--connections=2",
                      "--rate=100", "--duration=0.2", "--timeout=60"});
  CHECK(load.finished.exit_code == 1);
  const load::Causes causes{{"unknown_tag", 10}};
  CHECK(load.results.errors_by_cause == causes);
  for (const std::vector<load::Share>& shares : {load.results.nodes, load.results.tags}) {
    REQUIRE(shares.size() == 2);
    CHECK(shares[0].errors_by_cause == causes);
    CHECK(shares[1].requests == 10);
    CHECK(shares[1].errors == 0);
    CHECK(shares[1].p99_ms > 0);
  }
  CHECK(load.results.nodes[0].name == fmt::format("127.0.0.1:{}", knows_none.port()));
  CHECK(load.results.tags[0].name == "missing");
  for (const std::string& report : {load.finished.output, must(read_file(load.dir / "html"))})
    CHECK_THAT(report, has("by cause") && has("By node") && has("By tag") && has("10 unknown_tag"));
}

TEST_CASE("leaf-load checks queries, base32 codes and keyed serials") {
  const TempDir dir;
  const Node node(
      set({"segment.auto_create=true", "segment.wait_ms=60000",
           fmt::format(R"(code.formats=[{{"name": "gift", "tag": "gift", "key_file": "{}",
                       "length": 12, "alphabet": "base32", "prefix": "G-"}}])",
                       dir.write("key", "6f1c0a9be2d47385a1b0c9d8e7f60514233241506f7e8d9c")),
           R"(serial.formats=[{"name": "bill", "prefix": "A", "period": "never", "keyed": true},
                          {"name": "memo", "prefix": "B", "period": "never", "keyed": true}])"}));
  node.wait_for_status("/api/code/get/gift", 200);
  node.wait_for_status("/api/serial/get/bill?key=first", 200);
  Args args{"--connections=6", "--rate=300", "--duration=0.2", "--timeout=60"};
  for (const char* route :
       {"segment/get/a?count=3&format=ranges", "segment/get/a?format=json", "code/get/gift?count=2",
        "serial/get/bill?key=order-{n}", "serial/get/bill?key=first", "serial/get/memo?key=first"})
    args.push_back(url_of(node.port()) + "/api/" + route);
  const LoadRun load(args);
  INFO(load.finished.output);
  CHECK(load.finished.exit_code == 0);
  CHECK(load.results.ids == 90);
  CHECK(node.get("/api/serial/get/bill?key=last").body == "A0012");
}

TEST_CASE("leaf-load compares the results of version 0.1.0, and leaves no empty report") {
  const TempDir dir;
  const std::string old =
      dir.write("old.json", R"({"version": 1, "name": "", "seconds": 1, "requests": 9, "errors": 0,
      "ids": 9, "duplicates": 0, "out_of_order": 0, "p50_ms": 1, "p99_ms": 1, "p999_ms": 1, "max_ms": 1,
      "errors_by_cause": {}, "warnings": [], "timeline": []})");
  CHECK_THAT(must_run({leaf_load_path, "--compare", old}), has("Passed"));
  CHECK(run({leaf_load_path, url_of(free_port()), "--html", dir / "new.html", "--json", old})
            .exit_code == 2);
  CHECK_FALSE(std::filesystem::exists(dir / "new.html"));
  CHECK(std::filesystem::file_size(old) > 0);
}

TEST_CASE("leaf-load fails on two nodes that repeat each other") {
  const Node first;
  const Node second;
  const LoadRun load({url_of(first.port()), url_of(second.port()), "--duration=0.2"});
  CHECK(load.finished.exit_code == 1);
  CHECK(load.results.duplicates > 0);
  CHECK(load.results.out_of_order == 0);
}

TEST_CASE("leaf-load counts errors against its bound, but not a closed idle connection") {
  const ScriptedServer server([](int request) {
    return request % 20 == 0 ? "" : reply_of(request, request % 25 == 0 ? 500 : 200);
  });
  const int bound = GENERATE(1, 2);
  const LoadRun load(Args{server.url(), "--max-errors", std::to_string(bound)} + fifty_requests);
  CHECK(load.results.errors_by_cause == std::map<std::string, std::int64_t>{{"HTTP 500", 2}});
  CHECK_THAT(load.finished.output, has("2 requests were sent again"));
  CHECK_THAT(load.finished.output, has(bound == 1 ? "Failed: 2" : "but 2 of 50 requests failed"));
  CHECK(load.finished.exit_code == (bound == 1 ? 1 : 0));
}

TEST_CASE("one stall shows in the latency of every request that it held up") {
  const ScriptedServer server([](int request) {
    if (request == 1) std::this_thread::sleep_for(600ms);
    return reply_of(request);
  });
  const LoadRun load(Args{server.url(), "--max-p99=500"} + fifty_requests);
  CHECK(load.results.requests == 50);
  CHECK(load.results.p50_ms >= 300);
  CHECK(load.finished.exit_code == 1);
  CHECK_THAT(load.finished.output, has("every connection busy"));
}

TEST_CASE("a healthy server does not cover for a stalled one") {
  const ScriptedServer healthy([](int request) { return reply_of(1000 + request); });
  const ScriptedServer stalled([](int request) {
    if (request == 1) std::this_thread::sleep_for(600ms);
    return reply_of(request);
  });
  const LoadRun load(
      {healthy.url(), stalled.url(), "--connections=2", "--rate=400", "--duration=0.5"});
  CHECK(load.results.requests == 200);
  CHECK(load.results.p99_ms >= 500);
}

TEST_CASE("leaf-load ends even if the server never answers") {
  Node node;
  node.process().signal(SIGSTOP);
  const LoadRun load({url_of(node.port()), "--rate=1000", "--duration=0.2", "--timeout=0.2"});
  node.process().signal(SIGCONT);
  CHECK(load.results.errors_by_cause.at("timeout") == 200);
  CHECK(load.results.p50_ms >= 200);
  CHECK(load.finished.exit_code == 1);
}

TEST_CASE("leaf-load says when it is short of CPU time") {
  const Node node;
  Process load({leaf_load_path, url_of(node.port()), "--rate=100", "--duration=2"});
  wait_until("it ends", [&] {
    load.signal(SIGSTOP);
    std::this_thread::sleep_for(200ms);
    load.signal(SIGCONT);
    return load.has_ended();
  });
  CHECK_THAT(load.output(), has("itself was the bottleneck"));
}

TEST_CASE("leaf-load refuses a bad plan, and names the cause") {
  const auto [flag, cause] = GENERATE(table<std::string, std::string>({
      {"--profile=spike", "--peak"},
      {"--rate=nan", "--rate"},
      {"--url=ftp://127.0.0.1", "http://HOST:PORT"},
      {"--url=http://127.0.0.1:1/a?key=b c", "%XX"},
      {"--html=/missing/report.html", "cannot write"},
      {"--token-file=/dev/null", "one token"},
      {"--quiet", "cannot connect"},
  }));
  const Finished finished = run({leaf_load_path, flag, "--url=" + url_of(free_port())});
  CHECK(finished.exit_code == 2);
  CHECK_THAT(finished.output, has(cause));
}

}  // namespace leafd::test
