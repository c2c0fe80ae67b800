#include "settings/leaf_config.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>

#include "base/text.h"
#include "settings/properties.h"

namespace leafd {
namespace {

// Whether a JDBC option asks for TLS. It looks for words in the option's name, because drivers
// spell these options differently, and none may be ignored.
bool asks_for_tls(const std::string& option, std::string_view value) {
  const auto names = [&](const char* word) { return option.find(word) != option.npos; };
  const auto says = [&](const char* word) { return boost::iequals(value, word); };
  return (names("ssl") || names("tls") || names("certificate") || names("store")) &&
         !names("stored") && !(says("false") || says("no") || says("disabled") || says("disable"));
}

constexpr const char* address_key = "leaf.snowflake.zk.address";
constexpr const char* name_key = "leaf.name";
constexpr const char* port_key = "leaf.snowflake.port";

std::string value_in(const Properties& properties, std::string_view key) {
  const auto entry = properties.find(key);
  if (entry != properties.end()) return entry->second;
  return key == name_key ? "null" : "";  // Java joins a missing name into the path as "null".
}

class LeafConfig {
 public:
  LeafConfig(Properties as_typed, Properties as_java, std::string origin,
             const std::vector<Assignment>& overrides)
      : properties_(std::move(as_typed)),
        as_java_(std::move(as_java)),
        origin_(std::move(origin)),
        overrides_(overrides) {}

  Result<std::vector<Assignment>> translate() {
    const bool has_segments = TRY(take_switch("leaf.segment.enable"));
    if (!has_segments) assign("segment.source", "off");
    TRY(check_jdbc_placeholders());
    const std::string url = take("leaf.jdbc.url");
    user_ = take("leaf.jdbc.username");
    password_ = take("leaf.jdbc.password");
    // Read the URL even if segments are off, so that turning them on later does not fall back to a
    // new SQLite file.
    if (const Status read = !has_segments && url.empty() ? Status() : read_jdbc_url(url); !read) {
      return bad_setting(fmt::format("leaf.jdbc.url in {} {}", origin_, read.error().detail));
    }
    take("leaf.jdbc.driver-class-name");
    TRY(read_snowflake_keys());
    for (const auto& [key, value] : properties_) {
      // The message does not show the line, which may be a password that slipped onto its own line.
      if (value.empty()) return bad_setting(origin_ + " has a line that is not KEY=VALUE");
      // The readers of these two check for placeholders themselves, and can accept one literally.
      const bool is_path = key == "snowflake.name" || key == "zookeeper";
      if (is_path || !has_placeholder(value)) {
        assign(key, value);
      } else if (!is_overridden(key)) {
        return placeholder_in(key);
      }
    }
    return assignments_;
  }

 private:
  std::string take(const char* key, const char* otherwise = "") {
    const auto entry = properties_.extract(key);
    return entry ? entry.mapped() : otherwise;
  }

  bool is_overridden(std::string_view setting) const {
    return std::ranges::count(overrides_, setting, &Assignment::key) > 0;
  }

  bool is_given(std::string_view setting) const {
    return properties_.contains(setting) || is_overridden(setting);
  }

  bool holds_placeholder(std::string_view key) const {
    const auto entry = properties_.find(key);
    return entry != properties_.end() && has_placeholder(entry->second);
  }

  // Placeholders are not expanded. Leaf's server does not expand them either, and the tool that
  // does may have other variables than this process. The message omits the value, because a
  // placeholder's default may be a password.
  Error placeholder_in(std::string_view key, std::string_view setting = "") const {
    return bad_setting(fmt::format(
        "{} in {} holds a ${{...}} placeholder, which leafd does not expand; write the value that "
        "it stands for{}",
        key, origin_, setting.empty() ? "" : fmt::format(", or set {}", setting)));
  }

  Status check_jdbc_placeholders() const {
    if (is_given("db")) return {};
    for (const char* key : {"leaf.jdbc.url", "leaf.jdbc.username"}) {
      if (holds_placeholder(key)) return placeholder_in(key, "db");
    }
    if (holds_placeholder("leaf.jdbc.password") && !is_given("db_password_file"))
      return placeholder_in("leaf.jdbc.password", "db_password_file");
    return {};
  }

  // As in Leaf, it is on if the key is missing.
  Result<bool> take_switch(const char* key) {
    if (holds_placeholder(key)) return placeholder_in(key);
    const std::string value = boost::to_lower_copy(take(key, "true"));
    if (value == "true" || value == "false") return value == "true";
    return bad_setting(fmt::format("{} in {} must be true or false", key, origin_));
  }

  // The registry is either Leaf's ZooKeeper ensemble or off. Any other could hand out worker ids
  // that Leaf's nodes are using.
  Status read_snowflake_keys() {
    const bool is_on = TRY(take_switch("leaf.snowflake.enable"));
    const bool has_ensemble = is_on && !value_in(properties_, address_key).empty();
    assign("snowflake.registry", has_ensemble ? "zookeeper" : "off");
    if (has_ensemble) {
      TRY(read_ensemble_key(address_key, "zookeeper"));
      TRY(read_ensemble_key(name_key, "snowflake.name"));
      TRY(read_ensemble_key(port_key, "snowflake.port"));
    }
    for (const char* key : {address_key, name_key, port_key}) take(key);
    return {};
  }

  Status read_ensemble_key(std::string_view key, const char* setting) {
    if (is_given(setting)) return {};
    if (holds_placeholder(key)) return placeholder_in(key, setting);
    TRY(check_same_path(key, setting));
    const std::string value = value_in(properties_, key);
    if (key != port_key || !value.empty()) assign(setting, value);
    return {};
  }

  // Fails if Java would read a different ZooKeeper path from the file than an editor shows. Nodes
  // under different paths are numbered independently, and so get the same worker ids. Neither
  // reading is a safe choice: Leaf uses one, and running leafd nodes may use the other.
  Status check_same_path(std::string_view key, std::string_view setting) const {
    const std::string typed(trim(value_in(properties_, key)));
    const std::string java_value = value_in(as_java_, key);
    const bool is_name = key == name_key;
    const bool agrees =
        is_name ? typed == java_value
                : java_value.empty() || cut(typed, '/').second == cut(java_value, '/').second;
    if (agrees) return {};
    return bad_setting(fmt::format(
        "{} in {} looks like {}, but Java reads {}, because it takes the file for Latin-1 and "
        "keeps spaces and a byte-order mark; nodes that differ in it repeat each other's IDs, so "
        "set {} to the one that the running nodes use, {}",
        key, origin_, in_quotes(typed), in_quotes(java_value), setting,
        is_name ? "between two slashes" : "with a slash after it"));
  }

  void assign(std::string key, std::string value) {
    assignments_.push_back({std::move(key), std::move(value), origin_});
  }

  Status read_jdbc_url(std::string_view url) {
    if (!url.starts_with("jdbc:mysql://") && !url.starts_with("jdbc:mariadb://")) {
      return bad_setting("must be jdbc:mysql://host:port/database");
    }
    const auto [location, options] = cut(url.substr(url.find("//") + 2), '?');
    if (location.find_first_of("&;=") != location.npos)
      return bad_setting("needs a ? before options");
    for (const std::string_view option : split(options, '&')) {
      const auto [name, encoded] = cut(option, '=');
      std::string value;
      // Some files have a % that Java's older drivers took as it is.
      if (!percent_decode(trim(encoded), value)) value = trim(encoded);
      TRY(read_jdbc_option(boost::to_lower_copy(std::string(trim(name))), value));
    }
    assign("db", fmt::format("mysql://{}:{}@{}", percent_encode(user_), percent_encode(password_),
                             location));
    return {};
  }

  // Reads the login and TLS options. The others only tune Java's driver, and are ignored.
  Status read_jdbc_option(const std::string& option, const std::string& value) {
    // As in Java's driver, the separate keys win.
    if (option == "user" && user_.empty()) user_ = value;
    if (option == "password" && password_.empty()) password_ = value;
    if (option != "password" &&
        asks_for_tls(boost::to_lower_copy(std::string(cut(value, ';').second)), ""))
      return bad_setting("has a TLS option after a ;, and needs an & there");
    if (option == "serversslcert") assign("db_ssl_ca", value);
    if (option.starts_with("clientcertificate") || option.starts_with("keystore")) {
      return bad_setting(
          "names a client certificate, which leafd cannot present; use an account that needs none, "
          "and take the option out");
    }
    if (asks_for_tls(option, value)) assign("db_require_tls", "true");
    return {};
  }

  Properties properties_;
  Properties as_java_;
  std::string origin_;
  const std::vector<Assignment>& overrides_;
  std::string user_;
  std::string password_;
  std::vector<Assignment> assignments_;
};

}  // namespace

Result<std::vector<Assignment>> parse_leaf_config(std::string_view text, const std::string& origin,
                                                  const std::vector<Assignment>& overrides) {
  Result<Properties> as_typed = parse_properties(text, Reading::as_typed);
  Result<Properties> as_java =
      as_typed ? parse_properties(text, Reading::as_java) : as_typed.error();
  if (!as_java) return bad_setting(fmt::format("in {}, {}", origin, as_java.error().detail));
  return LeafConfig(std::move(*as_typed), std::move(*as_java), origin, overrides).translate();
}

}  // namespace leafd
