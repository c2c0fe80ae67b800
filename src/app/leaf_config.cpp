#include "app/leaf_config.h"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>

#include "app/properties.h"
#include "app/setting_values.h"

namespace leafd::app {
namespace {

// By its name, so that no driver's spelling of such an option is dropped.
bool asks_for_tls(const std::string& option, std::string_view value) {
  const auto names = [&](const char* word) { return option.find(word) != option.npos; };
  const auto says = [&](const char* word) { return boost::iequals(value, word); };
  return (names("ssl") || names("tls") || names("certificate") || names("store")) &&
         !names("stored") && !(says("false") || says("no") || says("disabled") || says("disable"));
}

class LeafConfig {
 public:
  LeafConfig(Properties properties, std::string origin)
      : properties_(std::move(properties)), origin_(std::move(origin)) {}

  Result<std::vector<Assignment>> translate() {
    const Result<bool> has_segments = take_switch("leaf.segment.enable");
    if (!has_segments) return has_segments.error();
    if (!*has_segments) assign("segment.source", "off");
    const std::string url = take("leaf.jdbc.url");
    user_ = take("leaf.jdbc.username");
    password_ = take("leaf.jdbc.password");
    // Even if segments are off: turning them on must not lead to a new SQLite file.
    if (const Status read = !*has_segments && url.empty() ? Status() : read_jdbc_url(url); !read) {
      return invalid(fmt::format("leaf.jdbc.url in {} {}", origin_, read.error().detail));
    }
    take("leaf.jdbc.driver-class-name");
    if (const Status read = read_snowflake_keys(); !read) return read.error();
    for (const auto& [key, value] : properties_) {
      // Not quoted: it may be a password that slipped onto a line of its own.
      if (value.empty()) return invalid(origin_ + " has a line that is not KEY=VALUE");
      assign(key, value);
    }
    return assignments_;
  }

 private:
  std::string take(const char* key, const char* otherwise = "") {
    const auto entry = properties_.extract(key);
    return entry ? entry.mapped() : otherwise;
  }

  // As in Leaf, it is on if the key is missing.
  Result<bool> take_switch(const char* key) {
    const std::string value = boost::to_lower_copy(take(key, "true"));
    if (value == "true" || value == "false") return value == "true";
    return invalid(fmt::format("{} in {} must be true or false", key, origin_));
  }

  // Worker ids from anywhere but Leaf's ensemble could be those of Leaf's nodes.
  Status read_snowflake_keys() {
    const Result<bool> is_on = take_switch("leaf.snowflake.enable");
    if (!is_on) return is_on.error();
    const std::string hosts = take("leaf.snowflake.zk.address");
    const std::string name = take("leaf.name", "null");  // What Java makes of a missing one.
    const std::string port = take("leaf.snowflake.port");
    assign("snowflake.registry", *is_on && !hosts.empty() ? "zookeeper" : "off");
    if (!*is_on || hosts.empty()) return {};
    assign("zookeeper", hosts);
    assign("snowflake.name", name);
    if (!port.empty()) assign("snowflake.port", port);
    return {};
  }

  void assign(std::string key, std::string value) {
    assignments_.push_back({std::move(key), std::move(value), origin_});
  }

  Status read_jdbc_url(std::string_view url) {
    if (!url.starts_with("jdbc:mysql://") && !url.starts_with("jdbc:mariadb://")) {
      return invalid("must be jdbc:mysql://host:port/database");
    }
    auto [location, options] = cut(url.substr(url.find("//") + 2), '?');
    if (location.find_first_of("&;=") != location.npos) return invalid("needs a ? before options");
    for (; !options.empty(); options = cut(options, '&').second) {
      const auto [name, encoded] = cut(cut(options, '&').first, '=');
      std::string value;
      // Some files have a % that Java's older drivers took as it is.
      if (!percent_decode(trim(encoded), value)) value = trim(encoded);
      if (Status read = read_jdbc_option(boost::to_lower_copy(std::string(trim(name))), value);
          !read)
        return read;
    }
    assign("db", fmt::format("mysql://{}:{}@{}", percent_encode(user_), percent_encode(password_),
                             location));
    return {};
  }

  // The other options tune Java's driver, and mean nothing here.
  Status read_jdbc_option(const std::string& option, const std::string& value) {
    // As in Java's driver, the separate keys win.
    if (option == "user" && user_.empty()) user_ = value;
    if (option == "password" && password_.empty()) password_ = value;
    if (option != "password" &&
        asks_for_tls(boost::to_lower_copy(std::string(cut(value, ';').second)), ""))
      return invalid("has a TLS option after a ;, and needs an & there");
    if (option == "serversslcert") assign("db_ssl_ca", value);
    if (option.starts_with("clientcertificate") || option.starts_with("keystore")) {
      return invalid(
          "names a client certificate, which leafd cannot present; use an account that needs none, "
          "and take the option out");
    }
    if (asks_for_tls(option, value)) assign("db_require_tls", "true");
    return {};
  }

  Properties properties_;
  std::string origin_;
  std::string user_;
  std::string password_;
  std::vector<Assignment> assignments_;
};

}  // namespace

Result<std::vector<Assignment>> parse_leaf_config(std::string_view text,
                                                  const std::string& origin) {
  Result<Properties> properties = parse_properties(text);
  if (!properties) return invalid(fmt::format("in {}, {}", origin, properties.error().detail));
  return LeafConfig(std::move(*properties), origin).translate();
}

}  // namespace leafd::app
