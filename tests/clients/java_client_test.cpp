// What is particular to the Java client. The conformance suite covers the rest.

#include "clients/driver.h"
#include "support/catch.h"
#include "support/node.h"

namespace leafd::test {

TEST_CASE("the Java client draws while the common pool is full", "[clients]") {
  const std::string occupant = GENERATE("parallel stream", "other work");
  CAPTURE(occupant);
  const Node node(set({"segment.auto_create=true"}));
  const Finished finished = run({"java", "-XX:ActiveProcessorCount=4", "-cp", java_classes,
                                 "FullPool", url_of(node.port()), occupant});
  CHECK_THAT(finished.output, has("100000 different IDs"));
}

TEST_CASE("the Java client passes its checks of readiness, statistics and arguments", "[clients]") {
  CHECK_THAT(run({"java", "-cp", java_classes, "Checks"}).output, has("passed"));
}

TEST_CASE("the Java client reaches hosts whose names the JDK's HTTP client refuses", "[clients]") {
  const std::string host = GENERATE("shop_leafd_1", "leafd.1");
  CAPTURE(host);
  const Node node(set({"segment.auto_create=true"}));
  const TempDir dir;
  dir.write("hosts", "127.0.0.1 " + host + "\n");
  const auto url = [&](const std::string& name) {
    return fmt::format("http://{}:{}", name, node.port());
  };
  Driver client("java", {url("not_in_the_file"), url(host)},
                {.environment = {"JAVA_TOOL_OPTIONS=-Djdk.net.hosts.file=" + dir / "hosts"}});
  CHECK(client.next("order").ids == IdList{1});
}

TEST_CASE("the Java client refuses a URL that it cannot use, and says what would do", "[clients]") {
  const auto refusal_of = [](const std::string& url) {
    return run({"java", "-cp", java_classes, "Driver", url, "1000", "0", "", ""}).output;
  };
  CHECK_THAT(refusal_of("https://shop_leafd_1:8443"), has("give it an alias"));
  CHECK_THAT(refusal_of("http://shop_leafd_1:port"), has("must be http://host:port"));
}

}  // namespace leafd::test
