#include "cli/commands.h"

#include <fmt/chrono.h>

namespace leafd::cli {
namespace {

Finding examine_expiry(std::int64_t expiry) {
  constexpr std::chrono::days warning_time{14};
  const std::chrono::seconds left(expiry - unix_ms() / 1000);
  const std::string text =
      fmt::format("the TLS certificate {} {:%F %T} UTC", left > 0s ? "expires at" : "expired at",
                  fmt::gmtime(static_cast<std::time_t>(expiry)));
  if (left > warning_time) return {Finding::Level::ok, "certificate", text};
  return {left > 0s ? Finding::Level::warning : Finding::Level::failure, "certificate",
          text + "; replace its file, and send the node SIGHUP"};
}

// Returns the number of failures.
std::int64_t print_checkup(const Checkup& checkup) {
  fmt::print("{}\n", checkup.subject);
  for (const auto& [level, topic, text] : checkup.findings) {
    constexpr std::array labels{"ok", "WARN", "FAIL"};
    fmt::print("  {:<5} {:<12} {}\n", labels.at(static_cast<std::size_t>(level)), topic, text);
  }
  return std::ranges::count(checkup.findings, Finding::Level::failure, &Finding::level);
}

std::vector<Finding> access_findings(const Settings& settings) {
  const Result<http::TlsPointer> tls = load_tls(settings);
  if (!tls) return {{Finding::Level::failure, "certificate", tls.error().detail}};
  return examine_access(settings, *tls);
}

}  // namespace

Result<http::TlsPointer> load_tls(const Settings& settings) {
  if (settings.tls_certificate.empty()) return http::TlsPointer();
  return http::TlsContext::load(
      http::TlsContext::Side::server,
      {settings.tls_certificate, settings.tls_key, settings.tls_client_ca});
}

std::vector<Finding> examine_access(const Settings& settings, const http::TlsPointer& tls) {
  std::vector<Finding> findings;
  for (const std::string& warning : token_warnings(settings.tokens))
    findings.push_back({Finding::Level::warning, "tokens", warning});
  if (tls) findings.push_back(examine_expiry(tls->expiry()));
  return findings;
}

Status doctor(Node& node) {
  Checkup settings{"settings", {}};
  for (const std::string& warning : node.settings().warnings)
    settings.findings.push_back({Finding::Level::warning, "keys", warning});
  if (!settings.findings.empty()) print_checkup(settings);

  bool has_examined = false;
  Status outcome;  // A store that cannot be opened does not keep the rest from being checked.
  std::int64_t failures = 0;
  for (const SchemeKind& kind : scheme_catalog()) {
    const Checkups checkups = kind.examine(node);
    if (checkups.failed_with(ErrorCode::disabled)) continue;
    if (outcome) outcome = checkups.status();
    if (!checkups) continue;
    for (const Checkup& checkup : *checkups) {
      has_examined = true;
      failures += print_checkup(checkup);
    }
  }
  if (const Checkup access{"access", access_findings(node.settings())}; !access.findings.empty())
    failures += print_checkup(access);
  TRY(outcome);
  if (!has_examined) return segments_off();
  if (failures == 0) return {};
  return Error{ErrorCode::store_unavailable, "{} of the checks failed", failures};
}

}  // namespace leafd::cli
