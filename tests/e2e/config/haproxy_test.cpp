#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <csignal>
#include <deque>

#include "base/file.h"
#include "load/report.h"
#include "support/catch.h"
#include "support/identity.h"
#include "support/sql_server.h"

namespace leafd::test {
namespace {

// HAProxy with the configuration that we ship, but with no retries, before nodes that speak HTTPS.
class Haproxy {
 public:
  Haproxy(const std::deque<Node>& nodes, const std::string& authorities)
      : process_({"haproxy", "-db", "-n", "1000", "-f", write_config(nodes, authorities)}) {}

  std::uint16_t port() const { return port_; }
  std::string log() const { return process_.output(); }

  // Until a node has passed a check, a single failed one would remove it.
  void wait_until_it_uses(std::size_t node) const {
    wait_until("HAProxy uses the node", [&] { return shows(node, {",UP,", "L7OK,"}); });
  }
  // The three zeros include the number of requests that are still on their way to the node.
  void wait_until_it_has_left(std::size_t node) const {
    wait_until("HAProxy leaves the node", [&] {
      return shows(node, {name_of(node) + ",0,0,0,", ",DOWN"});
    });
  }

 private:
  static std::string name_of(std::size_t node) { return fmt::format("leafd,node{}", node + 1); }

  // Whether the node's line in HAProxy's statistics holds all of `parts`.
  bool shows(std::size_t node, const Args& parts) const {
    const std::string table = run({"curl", "--silent", "--noproxy", "*",
                                   fmt::format("http://127.0.0.1:{}/statistics;csv", port_)})
                                  .output;
    const std::size_t start = table.find(name_of(node));
    if (start == table.npos) return false;
    const std::string line = table.substr(start, table.find('\n', start) - start);
    return std::ranges::all_of(parts,
                               [&](const auto& part) { return line.find(part) != line.npos; });
  }

  std::string write_config(const std::deque<Node>& nodes, const std::string& authorities) const {
    std::string config = must(read_file(SOURCE_DIR "/config/haproxy.cfg"));
    const auto edit = [&](const std::string& from, const std::string& to) {
      REQUIRE_THAT(config, has(from));
      boost::replace_all(config, from, to);
    };
    edit("bind :80", fmt::format("bind 127.0.0.1:{}\n  stats uri /statistics", port_));
    edit("retries 2", "retries 0");
    edit("retry-on all-retryable-errors", "");
    edit("default-server", "default-server ssl verify required ca-file " +
                               dir_.write("authorities.pem", authorities));
    for (std::size_t i = 0; i < nodes.size(); ++i)
      edit(fmt::format("10.0.0.{}:8080", i + 1), fmt::format("127.0.0.1:{}", nodes[i].port()));

    // A busy machine must not look like a dead node. A check's handshake may take no longer than
    // `inter`, so a node is removed only after 20 s of slow checks, or 10 quick refusals.
    edit("timeout connect 500ms", "timeout connect 30s");
    edit("timeout server 3s", "timeout server 30s");
    edit("inter 500ms fall 2", "inter 2s fastinter 50ms downinter 50ms fall 10");
    return dir_.write("haproxy.cfg", config);
  }

  const TempDir dir_;
  const std::uint16_t port_ = free_port();
  const Process process_;
};

}  // namespace

TEST_CASE("behind HAProxy with no retries, restarts and rotations fail no request", "[haproxy]") {
  Database db;
  db.add_tag("order", 100'000);
  const Identity first;
  const Identity second;
  const TempDir dir;
  const auto configure = [&](const Identity& identity, const std::string& tokens) {
    return dir.write(
        "leafd.json",
        fmt::format(R"({{"tls.certificate": "{}", "tls.key": "{}", "auth.tokens": [{}]}})",
                    identity.certificate, identity.key, tokens));
  };
  const std::string old_token = R"({"name": "shop", "token": "old"})";
  const std::string new_token = R"({"name": "shop", "token": "new"})";
  const Args flags = Args{"--config", configure(first, old_token), "--db", db.url_text()} +
                     set({"http.drain_seconds=3600", "segment.preload=order"});
  std::deque<Node> nodes;
  for (int i = 0; i < 3; ++i) nodes.emplace_back(flags);
  const Haproxy haproxy(nodes,
                        must(read_file(first.certificate)) + must(read_file(second.certificate)));
  for (std::size_t i = 0; i < nodes.size(); ++i) haproxy.wait_until_it_uses(i);

  const auto under_load = [&](const std::string& token, const std::function<void()>& work) {
    Process load({leaf_load_path, fmt::format("http://127.0.0.1:{}", haproxy.port()), "--tag=order",
                  "--rate=2000", "--connections=16", "--duration=300", "--timeout=60",
                  "--token-file", dir.write("token", token), "--json", dir / "json"});
    const auto let_it_run = [&] {
      wait_until("the load runs", [&, before = load.output()] { return load.output() != before; });
    };
    let_it_run();
    work();
    let_it_run();
    load.signal(SIGINT);
    // A run that is cut short never passes, so its figures are judged here.
    CHECK(load.wait() == 1);
    const load::Results results = must(load::from_json_text(must(read_file(dir / "json"))));
    INFO(load.output() << haproxy.log());
    CHECK(results.ids > 0);
    CHECK(results.duplicates == 0);
    CHECK(results.errors_by_cause.empty());
    CHECK_THAT(load.output(), !has("sent again"));
  };
  const auto reload_all = [&](const Identity& identity, const std::string& tokens) {
    configure(identity, tokens);
    for (Node& node : nodes) CHECK_THAT(node.reload(), has("reloaded"));
  };
  // The drain lasts for as long as HAProxy needs, and a second signal ends it.
  const auto drain_and_stop = [&](std::size_t i) {
    nodes[i].process().signal(SIGTERM);
    haproxy.wait_until_it_has_left(i);
    CHECK(nodes[i].stop() == 0);
  };
  under_load("old", [&] { reload_all(second, old_token + "," + new_token); });
  for (const Node& node : nodes) CHECK(second.curl(node, "/healthz").output == "ok\n");
  under_load("new", [&] {
    reload_all(second, new_token);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      drain_and_stop(i);
      nodes[i].start();
      haproxy.wait_until_it_uses(i);
    }
  });
  CHECK(HttpClient(haproxy.port(), "Bearer old").get("/db").status == 401);
  for (std::size_t i = 0; i < nodes.size(); ++i) drain_and_stop(i);
}

}  // namespace leafd::test
