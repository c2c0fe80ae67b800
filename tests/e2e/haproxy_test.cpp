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
                     set({"http.drain_seconds=3", "segment.preload=order"});

  const std::uint16_t port = free_port();
  const std::string authorities =
      dir.write("ca.pem", must(read_file(first.certificate)) + must(read_file(second.certificate)));
  std::string config = must(read_file(SOURCE_DIR "/config/haproxy.cfg"));
  boost::replace_all(config, "bind :80", fmt::format("bind 127.0.0.1:{}", port));
  boost::replace_all(config, "retries 2", "retries 0");
  boost::replace_all(config, "retry-on all-retryable-errors", "");
  boost::replace_all(config, "500ms\n", "3s\n");  // A busy machine may be slow to shake hands.
  boost::replace_all(config, "default-server",
                     "default-server ssl verify required ca-file " + authorities);
  std::deque<Node> nodes;
  for (int i = 1; i <= 3; ++i)
    boost::replace_all(config, fmt::format("10.0.0.{}:8080", i),
                       fmt::format("127.0.0.1:{}", nodes.emplace_back(flags).port()));
  const Process haproxy({"haproxy", "-db", "-n", "1000", "-f", dir.write("haproxy.cfg", config)});
  wait_until("HAProxy serves", [&] { return HttpClient(port).get("/readyz").status == 200; });

  const auto under_load = [&](const std::string& token, const std::function<void()>& work) {
    Process load({leaf_load_path, fmt::format("http://127.0.0.1:{}", port), "--tag=order",
                  "--rate=2000", "--duration=300", "--timeout=60", "--token-file",
                  dir.write("token", token), "--json", dir / "json"});
    const auto let_it_run = [&] {
      wait_until("the load runs", [&, before = load.output()] { return load.output() != before; });
    };
    let_it_run();
    work();
    let_it_run();
    load.signal(SIGINT);
    CHECK(load.wait() == 0);
    const load::Results results = must(load::from_json_text(must(read_file(dir / "json"))));
    INFO(load.output() << haproxy.output());
    CHECK(results.errors_by_cause.empty());
    CHECK_THAT(load.output(), !has("sent again"));
  };
  const auto reload_all = [&](const Identity& identity, const std::string& tokens) {
    configure(identity, tokens);
    for (Node& node : nodes) CHECK_THAT(node.reload(), has("reloaded"));
  };
  under_load("old", [&] { reload_all(second, old_token + "," + new_token); });
  for (const Node& node : nodes) CHECK(second.curl(node, "/healthz").output == "ok\n");
  under_load("new", [&] {
    reload_all(second, new_token);
    for (Node& node : nodes) {
      CHECK(node.stop() == 0);
      const std::size_t before = haproxy.output().size();
      node.start();
      wait_until("HAProxy uses it",
                 [&] { return haproxy.output().find("is UP", before) != std::string::npos; });
    }
  });
  CHECK(HttpClient(port, "Bearer old").get("/db").status == 401);
}

}  // namespace leafd::test
