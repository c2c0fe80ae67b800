#include <fmt/core.h>
#include <sys/stat.h>

#include <boost/algorithm/string/replace.hpp>
#include <fstream>

#include "base/file.h"
#include "base/text.h"
#include "support/catch.h"
#include "support/fake_clock.h"
#include "support/identity.h"

namespace leafd::test {
namespace {

const std::string last_request =
    "GET " + sample_route + " HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n";

// Sends the text with OpenSSL's own client, and returns all that it prints until the node hangs up.
std::string s_client(const Node& node, const std::string& requests, const Args& flags = {}) {
  const TempDir dir;
  return run(Args{"sh", "-c", R"(exec openssl s_client -ign_eof "$@" <"$0")",
                  dir.write("requests", requests), "-connect",
                  fmt::format("127.0.0.1:{}", node.port())} +
             flags)
      .output;
}

// A connection of OpenSSL's own client, which stays open between requests.
class KeptConnection {
 public:
  KeptConnection(const Node& node, const Args& flags) {
    const std::string path = dir_ / "requests";
    REQUIRE(::mkfifo(path.c_str(), 0600) == 0);
    requests_.open(path);
    client_.emplace(Args{"sh", "-c", R"(exec openssl s_client -quiet "$@" <"$0")", path, "-connect",
                         fmt::format("127.0.0.1:{}", node.port())} +
                    flags);
  }

  // Sends a request, and returns false if the node hangs up in place of serving it.
  bool is_served() {
    const std::size_t before = client_->output().size();
    const auto has_reply = [&] {
      return client_->output().find("\r\n\r\nok\n", before) != std::string::npos;
    };
    requests_ << "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n" << std::flush;
    wait_until("the node replies or hangs up", [&] { return client_->has_ended() || has_reply(); });
    return has_reply();
  }

 private:
  const TempDir dir_;
  std::fstream requests_;
  std::optional<Process> client_;
};

Args signed_by(const Identity& issuer, const std::string& name, int days) {
  return {"-CA",   issuer.certificate,   "-CAkey", issuer.key,
          "-days", std::to_string(days), "-subj",  "/CN=" + name};
}

// A caller's certificate, which an intermediate authority has signed.
struct CallerChain {
  explicit CallerChain(int root_days = 9, int intermediate_days = 9, int own_days = 9)
      : root({"-days", std::to_string(root_days)}),
        intermediate(signed_by(root, "intermediate", intermediate_days)),
        own(signed_by(intermediate, "caller", own_days)) {}

  const Identity root;
  const Identity intermediate;
  const Identity own;
  const Args flags{"-cert", own.certificate, "-key",
                   own.key, "-cert_chain",   intermediate.certificate};
};

}  // namespace

TEST_CASE("HTTPS works with TLS 1.2 and 1.3, and resumes sessions") {
  const std::string version = GENERATE("-tls1_2", "-tls1_3");
  const Identity identity;
  const Identity caller;
  const Node node(identity.flags() + set({"tls.client_ca=" + caller.certificate}));
  const Args flags{version, "-cert", caller.certificate, "-key", caller.key};
  const std::string session = identity.dir / "session";
  const std::string first = s_client(node, last_request, flags + Args{"-sess_out", session});
  CHECK_THAT(first, has("New, TLS") && has("200 OK") && has("closed") && !has("unexpected eof"));
  CHECK_THAT(s_client(node, last_request, flags + Args{"-sess_in", session}),
             has("Reused, TLS") && has("200 OK"));
  CHECK_THAT(node.log(), has("listening on https://"));
}

TEST_CASE("no session or connection outlives a certificate of its caller", "[faketime]") {
  const Args protocol = GENERATE(Args{"-tls1_3"}, Args{"-tls1_2"}, Args{"-tls1_2", "-no_ticket"});
  const int shortest = GENERATE(0, 1, 2);
  CAPTURE(protocol, shortest);
  const auto days = [&](int link) { return link == shortest ? 1 : 9; };
  const CallerChain caller(days(0), days(1), days(2));
  const Identity identity;
  const FakeClock clock;
  const auto set_minutes_left = [&](int minutes) {
    clock.set(fmt::format("+{}", 86'400 - 60 * minutes));
  };
  set_minutes_left(30);
  const Node node(identity.flags() + set({"tls.client_ca=" + caller.root.certificate}),
                  clock.launcher());
  const std::string session = identity.dir / "session";
  const Args fresh = protocol + caller.flags;
  const Args resumed = fresh + Args{"-sess_in", session};
  const Args save{"-sess_out", session};
  CHECK_THAT(s_client(node, last_request, fresh + save), has("200 OK"));

  // TLS 1.3 gives a resumed session a new ticket, which must not last any longer.
  set_minutes_left(10);
  CHECK_THAT(s_client(node, last_request, resumed + save), has("Reused, TLS") && has("200 OK"));
  KeptConnection kept(node, fresh);
  KeptConnection kept_and_resumed(node, resumed);
  CHECK(kept.is_served());
  CHECK(kept_and_resumed.is_served());

  set_minutes_left(-1);
  CHECK_THAT(s_client(node, last_request, resumed), has("certificate expired") && !has("200 OK"));
  CHECK_FALSE(kept.is_served());
  CHECK_FALSE(kept_and_resumed.is_served());
}

TEST_CASE("a reload shuts out the callers whose authority it removes, and no others") {
  const Args protocol{GENERATE("-tls1_2", "-tls1_3")};
  const Identity identity;
  const CallerChain stays;
  const CallerChain goes;
  const auto configure = [&](const std::string& authorities) {
    identity.dir.write("leafd.json", fmt::format(R"({{"tls.client_ca": "{}"}})", authorities));
  };
  Node node(identity.flags() + Args{"--config", identity.dir.write("leafd.json", "{}")});
  KeptConnection nameless(node, protocol);
  CHECK(nameless.is_served());
  configure(identity.dir.write("both.pem", must(read_file(stays.root.certificate)) +
                                               must(read_file(goes.root.certificate))));
  CHECK_THAT(node.reload(), has("reloaded"));
  CHECK_FALSE(nameless.is_served());

  const auto resuming = [&](const CallerChain& caller) {
    const std::string session = caller.own.dir / "session";
    s_client(node, last_request, protocol + caller.flags + Args{"-sess_out", session});
    return protocol + caller.flags + Args{"-sess_in", session};
  };
  const Args removed_session = resuming(goes);
  KeptConnection removed(node, removed_session);
  KeptConnection remaining(node, resuming(stays));
  CHECK(removed.is_served());
  CHECK(remaining.is_served());
  configure(stays.root.certificate);
  CHECK_THAT(node.reload(), has("reloaded"));
  CHECK_FALSE(removed.is_served());
  CHECK(remaining.is_served());
  CHECK_THAT(s_client(node, last_request, removed_session), has("unknown ca") && !has("200 OK"));
}

TEST_CASE("HTTPS refuses old versions, plain HTTP, and callers without a good certificate") {
  const Identity identity;
  const Identity caller;
  const Node node(identity.flags() + set({"tls.client_ca=" + caller.certificate}));
  const Args own{"-cert", caller.certificate, "-key", caller.key};
  CHECK_THAT(s_client(node, last_request, own + Args{"-tls1_1", "-cipher", "DEFAULT@SECLEVEL=0"}),
             has("protocol version") && !has("200 OK"));
  CHECK_THAT(s_client(node, last_request), has("certificate required") && !has("200 OK"));
  CHECK(identity.curl(node, sample_route, {"--cert", identity.certificate, "--key", identity.key})
            .exit_code != 0);
  const Response plain = node.get(sample_route);
  CHECK(plain.problem() == "400 bad_request");
  CHECK_THAT(plain.body, has("https://"));
  CHECK(identity.curl(node, sample_route, {"--cert", caller.certificate, "--key", caller.key})
            .output == "1");
}

TEST_CASE("HTTPS carries pipelined requests, large bodies and large replies") {
  const Identity identity;
  const Node node(identity.flags());
  std::string requests =
      fmt::format("POST {} HTTP/1.1\r\nHost: x\r\nContent-Length: 60000\r\n\r\n{}", sample_route,
                  std::string(60'000, 'x'));
  for (int i = 0; i < 500; ++i) requests += "GET " + sample_route + " HTTP/1.1\r\nHost: x\r\n\r\n";
  for (int i = 0; i < 10; ++i)
    requests += "GET " + sample_route + "?count=100000 HTTP/1.1\r\nHost: x\r\n\r\n";
  const std::string replies = s_client(node, requests + last_request, {"-quiet"});
  CHECK(std::ranges::count(split(replies, '\n'), "Cache-Control: no-store\r") == 512);
  CHECK(replies.ends_with("\r\n\r\n1000502"));
  CHECK_THAT(s_client(node, "GET / HTTP/1.1\r\nHost: x\r\nX: " + std::string(20'000, 'x')),
             has("HTTP/1.1 431"));
}

TEST_CASE("a TLS handshake has the deadline and the connection limit of a request") {
  const Identity identity;
  const Node node(identity.flags() + set({"http.transfer_seconds=1", "http.idle_seconds=3600"}));
  for (const std::string start : {"", "\x16\x03\x01"}) {
    const HttpClient stalled(node.port());
    stalled.wire().send(start);
    const Time began = Clock::now();
    CHECK(stalled.hangs_up());
    CHECK(Clock::now() - began < patience);
  }

  const Node full(identity.flags() + set({"http.max_connections=1", "http.transfer_seconds=3600"}));
  const HttpClient first(full.port());
  // A connection over the limit has only a second for its handshake.
  wait_until("curl is told why", [&] {
    return identity.curl(full, sample_route).output.find("overloaded") != std::string::npos;
  });
}

TEST_CASE("a bad certificate or key stops the start with the cause") {
  const Identity good;
  const Identity other;
  const std::string locked = good.dir / "locked.key";
  must_run(
      {"openssl", "pkey", "-in", good.key, "-aes128", "-passout", "pass:hush", "-out", locked});
  const std::string garbage = good.dir.write("garbage", "hush");
  for (const auto& [setting, cause] : std::vector<std::pair<std::string, std::string>>{
           {"tls.certificate=/missing", "/missing"},
           {"tls.certificate=" + garbage, "TLS certificate in"},
           {"tls.key=" + good.dir.write("empty", ""), "the file is empty"},
           {"tls.key=" + locked, "TLS key in"},
           {"tls.key=" + other.key, "does not match"},
           {"tls.client_ca=" + garbage, "authorities"}}) {
    CAPTURE(setting);
    const Finished start = run_leafd(good.flags() + set({setting}));
    CHECK(start.exit_code == 2);
    CHECK_THAT(start.output, has(cause) && !has("hush"));
  }
  CHECK_THAT(run_leafd(set({"tls.key=" + good.key})).output, has("need each other"));
  CHECK_THAT(run_leafd(set({"tls.client_ca=" + good.certificate})).output,
             has("needs tls.certificate"));

  const std::string as_saved_on_windows = boost::replace_all_copy(
      "\xEF\xBB\xBF" + must(read_file(good.certificate)) + must(read_file(good.key)), "\n", "\r\n");
  const std::string both = good.dir.write("both.pem", as_saved_on_windows);
  CHECK(good.curl(Node(set({"tls.certificate=" + both, "tls.key=" + both})), sample_route).output ==
        "1");
}

TEST_CASE("doctor, the log and a metric tell when the certificate expires") {
  const auto [days, label] = GENERATE(table<int, std::string>({{90, "ok   "}, {2, "WARN "}}));
  const Identity identity({"-days", std::to_string(days)});
  CHECK_THAT(run_leafd(Args{"doctor"} + identity.flags()).output, has(label + " certificate"));
  const Node node(identity.flags());
  CHECK((node.log().find("certificate expires") != std::string::npos) == (days == 2));
  const std::string metrics = identity.curl(node, "/metrics").output;
  const std::string series = "\nleafd_tls_certificate_expiry_timestamp_seconds ";
  const std::int64_t expiry =
      std::llround(std::stod(metrics.substr(metrics.find(series) + series.size())));
  CHECK((expiry - unix_ms() / 1000 + 3600) / 86'400 == days);
}

TEST_CASE("an intermediate certificate's expiry counts too") {
  const Identity lasting({"-days", "90"});
  lasting.dir.write("own.pem",
                    must(read_file(lasting.certificate)) + must(read_file(Identity().certificate)));
  CHECK_THAT(run_leafd(Args{"doctor"} + lasting.flags()).output, has("WARN  certificate"));
}

TEST_CASE("leaf-load and recover speak HTTPS, and send a token from a file") {
  const Identity identity;
  const Node node(identity.flags() + set({R"(auth.tokens=[{"token": "s3same"}])",
                                          "tls.client_ca=" + identity.certificate}));
  const Args load{leaf_load_path,       "--duration=0.3", "--connections=4",
                  "--count=2000",       "--max-errors=0", "--cert-file",
                  identity.certificate, "--key-file",     identity.key};
  const Args login{"--ca-file", identity.certificate, "--token-file",
                   identity.dir.write("token", "s3same\r\n")};
  const std::string url = Identity::url_of(node);
  CHECK_THAT(must_run(load + login + Args{url}), !has("s3same"));
  const Finished untrusted = run(load + Args{url});
  CHECK(untrusted.exit_code == 2);
  CHECK_THAT(untrusted.output, has("not trusted"));
  CHECK_THAT(run(load + login + Args{fmt::format("https://localhost:{}", node.port())}).output,
             has("mismatch"));

  const Args recover = Args{"recover", "--node", url} + identity.flags() +
                       set({"tls.client_ca=" + identity.certificate});
  const TempDir restored;
  const Args in_restored{"--state-dir", restored.path()};
  REQUIRE(run_leafd(Args{"init-db"} + in_restored).exit_code == 0);
  CHECK_THAT(run_leafd(recover + login + in_restored).output,
             has("leaf-segment-test") && has("lift"));
}

}  // namespace leafd::test
