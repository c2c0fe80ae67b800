// The nginx configurations that config/ ships, with only their addresses and paths changed.

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <deque>

#include "base/file.h"
#include "support/catch.h"
#include "support/nginx.h"
#include "support/node.h"
#include "support/sql_server.h"

namespace leafd::test {

TEST_CASE("behind nginx, callers do not notice a killed node", "[nginx]") {
  Database db;
  db.add_tag("order", 10);
  const std::uint16_t port = free_port();
  std::string config = must(read_file(SOURCE_DIR "/config/nginx.conf"));
  boost::replace_all(config, "listen 80", fmt::format("listen 127.0.0.1:{}", port));
  std::deque<Node> nodes;
  for (int i = 1; i <= 3; ++i) {
    const Node& node = nodes.emplace_back(Args{"--db", db.url_text()});
    boost::replace_all(config, fmt::format("10.0.0.{}:8080", i),
                       fmt::format("127.0.0.1:{}", node.port()));
  }
  REQUIRE_THAT(config, !has("10.0.0."));

  const TempDir dir;
  const auto nginx = start_nginx(dir, config, port);

  HttpClient client(port);
  IdList ids;
  for (int i = 0; i < 300; ++i) {
    if (i == 100) nodes[0].kill();
    if (i == 200) nodes[1].stop();
    ids.push_back(client.get(segment_route + "order", i % 2 == 0 ? "GET" : "POST").ids().at(0));
  }
  CHECK(count_duplicates({ids}) == 0);
}

TEST_CASE("tokens and tags pass through nginx's TLS unchanged", "[nginx]") {
  const Node node(
      set({"segment.auto_create=true", R"(auth.tokens=[{"token": "t", "tags": ["a/b c"]}])"}));
  const TlsFront front(node.port());
  const Args curl{"curl",
                  "--silent",
                  "--noproxy",
                  "*",
                  "--cacert",
                  front.certificate,
                  front.url + segment_route + "a%2Fb%20c"};
  CHECK_THAT(must_run(curl), has("unauthorized"));
  CHECK(must_run(curl + Args{"--oauth2-bearer", "t"}) == "1");
}

}  // namespace leafd::test
