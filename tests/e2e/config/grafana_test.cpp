#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "base/file.h"
#include "base/url.h"
#include "support/catch.h"
#include "support/identity.h"
#include "support/sql_server.h"

namespace leafd::test {

TEST_CASE("each Grafana query has an answer in a Prometheus that scrapes two nodes", "[promtool]") {
  Database db;
  db.add_tag("order", 10);
  const Identity identity;
  const Args flags =
      identity.flags() +
      set({"db=" + db.url_text(), "segment.adaptive=false",
           R"(auth.tokens=[{"name": "shop", "token": "t"}])",
           R"(serial.formats=[{"name": "bill", "period": "never", "keyed": true}])"});
  const std::array<Node, 2> nodes{Node(flags), Node(flags)};
  const TempDir dir;
  const std::string config = fmt::format(R"(
scrape_configs:
  - job_name: leafd
    scrape_interval: 1s
    scheme: https
    tls_config: {{ca_file: "{}"}}
    authorization: {{credentials: t}}
    static_configs: [{{targets: ["127.0.0.1:{}", "127.0.0.1:{}"]}}]
)",
                                         identity.certificate, nodes[0].port(), nodes[1].port());
  const std::uint16_t port = free_port();
  const Process prometheus({"prometheus", "--config.file", dir.write("prometheus.yml", config),
                            "--storage.tsdb.path", dir / "data", "--web.listen-address",
                            fmt::format("127.0.0.1:{}", port)});

  for (const std::string& route :
       {segment_route + "missing", std::string("/api/serial/get/bill?key=k")})
    identity.curl(nodes[0], route, {"--oauth2-bearer", "t"});

  // Returns the number of series with a value, after some more traffic.
  const auto answers_to = [&](std::string query) {
    for (const Node& node : nodes)
      identity.curl(node, segment_route + "order?count=20", {"--oauth2-bearer", "t"});
    for (const char* variable : {"$__rate_interval", "$__range"})
      boost::replace_all(query, variable, "1m");
    const Finished reply = run(
        {"curl", "--silent", "--fail", "--noproxy", "*",
         fmt::format("http://127.0.0.1:{}/api/v1/query?query={}", port, percent_encode(query))});
    const auto all = reply.exit_code == 0 ? nlohmann::json::parse(reply.output)["data"]["result"]
                                          : nlohmann::json();
    return std::count_if(all.begin(), all.end(),
                         [](const auto& series) { return series["value"][1] != "NaN"; });
  };
  const auto dashboard = nlohmann::json::parse(must(read_file(SOURCE_DIR "/config/grafana.json")));
  for (const auto& panel : dashboard.at("panels")) {
    for (const auto& target : panel.at("targets")) {
      const std::string query = target.at("expr");
      const int expected = target.value("legendFormat", "") == "{{instance}}" ? 2 : 1;
      CHECK_NOTHROW(
          wait_until(query + " has its series", [&] { return answers_to(query) == expected; }));
    }
  }
}

}  // namespace leafd::test
