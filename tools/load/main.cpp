#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <fstream>
#include <optional>

#include "base/file.h"
#include "base/open_files.h"
#include "base/text.h"
#include "load/chart.h"
#include "load/report.h"
#include "load/runner.h"
#include "load/verdict.h"

namespace leafd::load {
namespace {

struct Flags {
  Plan plan;
  std::vector<std::string> urls{"http://127.0.0.1:8080"};
  std::vector<std::string> tags{"leaf-segment-test"};
  http::TlsFiles tls;
  std::string token_file;
  std::string shape = "steady";
  std::optional<double> spike_at;
  std::optional<double> spike_for;
  int count = 1;
  Criteria criteria;
  std::vector<std::string> compared;
  std::string json;
  std::string html;
  std::string svg;
  bool quiet = false;
};

void declare_flags(CLI::App& cli, Flags& flags) {
  Plan& plan = flags.plan;
  const auto range = [](double least, double most) {
    // CLI::Range alone would accept "nan".
    const CLI::Validator digits(
        [](const std::string& text) {
          return text.find_first_not_of("0123456789.") == text.npos ? ""
                                                                    : "it must be a plain number";
        },
        "");
    return (digits & CLI::Range(least, most)).description("");
  };
  cli.option_defaults()->always_capture_default();
  cli.add_option("url,--url", flags.urls,
                 "Servers, or whole routes, in which {n} is the request's number");
  cli.add_option("--tag", flags.tags, "For URLs without a path; may be repeated")
      ->allow_extra_args(false);
  cli.add_option("--token-file", flags.token_file, "A file that holds the token to send");
  cli.add_option("--ca-file", flags.tls.authorities,
                 "Who signs the servers' certificates (the system's authorities)");
  auto* certificate = cli.add_option("--cert-file", flags.tls.certificate,
                                     "For servers that ask for a certificate");
  certificate->needs(cli.add_option("--key-file", flags.tls.key, "Its key")->needs(certificate));
  cli.add_option("--count", flags.count, "IDs per request")->check(range(1, 100'000));
  cli.add_option("--connections", plan.connections, "Shared out among the URLs")
      ->check(range(1, 1e6));
  cli.add_option("--duration", plan.profile.duration, "Seconds")->check(range(0.1, 1e6));
  cli.add_option("--rate", plan.profile.rate, "Requests per second; 0 is a closed loop")
      ->check(range(0, 1e8));
  cli.add_option("--profile", flags.shape, "How the rate changes")
      ->check(CLI::IsMember({"steady", "ramp", "spike"}));
  cli.add_option("--peak", plan.profile.peak, "The rate of the spike, or at the end of the ramp")
      ->check(range(1, 1e8));
  cli.add_option("--spike-at", flags.spike_at, "Seconds (a third of the duration)")
      ->check(range(0, 1e6));
  cli.add_option("--spike-for", flags.spike_for, "Seconds (a third of the duration)")
      ->check(range(0, 1e6));
  cli.add_option("--timeout", plan.timeout, "Seconds until a request counts as failed")
      ->check(range(0.1, 1e6));
  cli.add_option("--warmup", plan.warmup, "Seconds to leave out of the latencies and --max-p99")
      ->check(range(0, 1e6));
  cli.add_option("--max-errors", flags.criteria.max_errors, "Exit 1 if more requests fail")
      ->check(range(0, 1e15));
  cli.add_option("--max-p99", flags.criteria.max_p99_ms,
                 "Exit 1 if p99 is higher in any phase, in milliseconds")
      ->check(range(0, 1e9));
  cli.add_option("--name", plan.name, "The run's name in reports");
  const auto* json = cli.add_option("--json", flags.json, "Write the results to this file");
  cli.add_option("--html", flags.html, "Write a report with charts to this file");
  cli.add_option("--svg", flags.svg, "Write the charts alone to this file");
  cli.add_option("--compare", flags.compared, "Send nothing; report on these --json files together")
      ->excludes(json->get_name());
  cli.add_flag("--quiet", flags.quiet, "Show no progress");
}

Result<Plan> complete_plan(const Flags& flags) {
  Plan plan = flags.plan;
  Profile& profile = plan.profile;
  if (flags.shape == "ramp") profile.shape = Profile::Shape::ramp;
  if (flags.shape == "spike") profile.shape = Profile::Shape::spike;
  profile.spike_at = flags.spike_at.value_or(profile.duration / 3);
  profile.spike_for = flags.spike_for.value_or(profile.duration / 3);
  if (flags.shape != "steady" && (profile.rate == 0 || profile.peak == 0)) {
    return bad_setting("a ramp or a spike needs --rate and --peak");
  }
  if (flags.shape == "steady" && profile.peak > 0)
    return bad_setting("--peak needs --profile ramp or spike");
  if (std::max(profile.spike_at, plan.warmup) >= profile.duration) {
    return bad_setting("--spike-at and --warmup must be below --duration");
  }
  if (flags.shape == "spike" && plan.warmup > profile.spike_at)
    return bad_setting("--warmup must end by --spike-at, or the spike would not be measured");
  if (plan.connections < std::ssize(flags.urls)) return bad_setting("each URL needs a connection");

  for (const std::string& url : flags.urls) {
    const auto [location, query] = cut(url, '?');
    const http::Peer peer = TRY(http::Peer::from(location, flags.tls, flags.token_file));
    plan.targets.push_back(TRY(make_target(peer, flags.tags, std::string(query), flags.count)));
  }
  return plan;
}

Result<std::vector<Results>> gather_runs(const Flags& flags) {
  std::vector<Results> runs;
  for (const std::string& file : flags.compared) {
    const std::string text = TRY(read_file(file));
    const Result<Results> results = from_json_text(text);
    if (!results) return bad_setting(file + ": " + results.error().detail);
    runs.push_back(*results);
    if (runs.back().name.empty()) runs.back().name = file;
  }
  if (!runs.empty()) return runs;

  const Plan plan = TRY(complete_plan(flags));
  raise_open_file_limit();
  const Result<Results> results = run(plan, [&](const Results& so_far) {
    if (!flags.quiet) fmt::print(stderr, "{}\n", progress_line(so_far));
  });
  if (!results) return results.error();
  return std::vector{*results};
}

// It leaves no new file behind, because the run may not get as far as filling it.
bool can_write(const std::string& file) {
  const bool existed = std::filesystem::exists(std::filesystem::symlink_status(file));
  const bool is_writable = std::ofstream(file, std::ios::app).is_open();
  if (is_writable && !existed) std::filesystem::remove(file);
  return is_writable;
}

int fail(const std::string& cause, int exit_code) {
  std::fflush(stdout);
  fmt::print(stderr, "leaf-load: {}\n", cause);
  return exit_code;
}

int run_program(int argc, char** argv) {
  CLI::App cli("Puts load on leafd or Leaf, and checks every ID.", "leaf-load");
  Flags flags;
  declare_flags(cli, flags);
  try {
    cli.parse(argc, argv);
  } catch (const CLI::ParseError& stop) {
    return cli.exit(stop) == 0 ? 0 : 2;
  }
  // Check the output files first, so that a bad path does not waste a long run.
  for (const std::string& file : {flags.json, flags.html, flags.svg}) {
    if (!file.empty() && !can_write(file)) return fail("cannot write " + file, 2);
  }

  Result<std::vector<Results>> runs = gather_runs(flags);
  if (!runs) return fail(runs.error().detail, 2);
  const bool has_criteria =
      flags.compared.empty() || cli.count("--max-errors") + cli.count("--max-p99") > 0;
  for (Results& results : *runs) judge(results, has_criteria ? flags.criteria : results.criteria);
  fmt::print("{}", text_report(*runs));
  for (const auto& [file, content] :
       {std::pair(flags.json, to_json_text(runs->front())),
        std::pair(flags.html, html_report(*runs)), std::pair(flags.svg, svg_report(*runs))}) {
    if (!file.empty() && !(std::ofstream(file) << content << std::flush)) {
      return fail("cannot write " + file, 2);
    }
  }
  for (const Results& results : *runs) {
    if (!results.failure.empty()) return fail(results.failure, 1);
  }
  return 0;
}

}  // namespace
}  // namespace leafd::load

int main(int argc, char** argv) {
  try {
    return leafd::load::run_program(argc, argv);
  } catch (const std::exception& failure) {
    std::cerr << "leaf-load: " << failure.what() << '\n';
    return 2;
  }
}
