#include "stores/postgresql/url.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace leafd::postgresql {
namespace {

// Other parameters are refused and not ignored, because one of them might ask for TLS.
constexpr std::string_view known_parameters[] = {"application_name",
                                                 "channel_binding",
                                                 "connect_timeout",
                                                 "gssencmode",
                                                 "options",
                                                 "ssl_max_protocol_version",
                                                 "ssl_min_protocol_version",
                                                 "sslcert",
                                                 "sslcrl",
                                                 "sslcrldir",
                                                 "sslkey",
                                                 "sslmode",
                                                 "sslpassword",
                                                 "sslrootcert",
                                                 "sslsni",
                                                 "target_session_attrs"};

Error malformed(std::string_view fault) {
  return bad_setting(fmt::format("{}; write {}", fault, url_form));
}

Status apply_tls_settings(const StoreOptions& options,
                          std::map<std::string, std::string>& parameters) {
  if (options.ssl_ca.empty() && !options.require_tls) return {};
  if (!options.ssl_ca.empty()) parameters.emplace("sslrootcert", options.ssl_ca);
  const std::string& mode = parameters.emplace("sslmode", "verify-full").first->second;
  if (mode == "require" || mode.starts_with("verify-")) return {};
  return bad_setting("db_ssl_ca or db_require_tls asks for TLS, but the URL's sslmode does not");
}

}  // namespace

Result<DatabaseUrl> parse_database_url(std::string_view text, const StoreOptions& options) {
  const Result<Url> parts = parse_url(text, /*default_port=*/5432);
  if (!parts) return malformed(parts.error().detail);
  if (parts->user.empty()) return malformed("the URL has no user");
  if (parts->path.empty()) return malformed("the URL has no database");

  DatabaseUrl url{parts->user,
                  options.password.value_or(parts->password),
                  parts->hosts,
                  "",
                  {},
                  options.timeout,
                  options.allow_replica};
  bool is_decoded = percent_decode(parts->path, url.database);
  for (const std::string_view parameter : split(parts->query, '&')) {
    const auto [name, value] = cut(parameter, '=');
    if (std::ranges::count(known_parameters, name) == 0) {
      return bad_setting(fmt::format("the URL has an unknown parameter; the known ones are {}",
                                     fmt::join(known_parameters, ", ")));
    }
    is_decoded = is_decoded && percent_decode(value, url.parameters[std::string(name)]);
  }
  if (!is_decoded) return malformed("a % in the URL must be written %25");
  TRY(apply_tls_settings(options, url.parameters));
  return url;
}

DatabaseUrl on_host(DatabaseUrl url, const HostPort& host) {
  url.hosts = {host};
  return url;
}

std::string describe(const DatabaseUrl& url) {
  return fmt::format("postgresql://{}@{}/{}", url.user, fmt::join(to_strings(url.hosts), ","),
                     url.database);
}

}  // namespace leafd::postgresql
