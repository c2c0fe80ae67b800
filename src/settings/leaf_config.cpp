#include "settings/sources.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <numeric>
#include <utility>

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

// Leaf's server and its Spring starter have different keys for the same things.
struct TwoKeys {
  const char* of_server;
  const char* of_starter;
};
constexpr TwoKeys url_keys{"leaf.jdbc.url", "leaf.segment.url"};
constexpr TwoKeys user_keys{"leaf.jdbc.username", "leaf.segment.username"};
constexpr TwoKeys password_keys{"leaf.jdbc.password", "leaf.segment.password"};
constexpr TwoKeys address_keys{"leaf.snowflake.zk.address", "leaf.snowflake.address"};
constexpr const char* name_key = "leaf.name";
constexpr const char* port_key = "leaf.snowflake.port";

// The fewest bytes that must be inserted, deleted or replaced to turn one text into the other.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  // Each entry is the distance from the part of `from` that has been read to a prefix of `to`.
  std::vector<std::size_t> distances(to.size() + 1);
  std::iota(distances.begin(), distances.end(), 0);
  for (const char byte : from) {
    std::size_t diagonal = distances[0]++;
    for (std::size_t i = 0; i < to.size(); ++i) {
      const std::size_t best =
          std::min({distances[i] + 1, distances[i + 1] + 1, diagonal + (byte == to[i] ? 0 : 1)});
      diagonal = std::exchange(distances[i + 1], best);
    }
  }
  return distances.back();
}

// Whether an unknown key was probably meant for Leaf or for leafd, and not for another program.
bool looks_misspelt(const std::string& key) {
  std::vector<std::string_view> known = setting_keys();
  known.insert(known.end(), {name_key, port_key, "leaf.segment.enable", "leaf.snowflake.enable"});
  for (const TwoKeys& keys : {url_keys, user_keys, password_keys, address_keys})
    known.insert(known.end(), {keys.of_server, keys.of_starter});
  const std::string typed = boost::to_lower_copy(key);
  const auto is_its_start = [&](const char* start) { return typed.starts_with(start); };
  constexpr std::array own_starts{"auth.",      "code.", "db_",  "segment.", "serial.",
                                  "snowflake.", "stub.", "tls.", "uid."};
  return std::ranges::any_of(own_starts, is_its_start) ||
         std::ranges::any_of(known, [&](std::string_view own) {
           return typed == fmt::format("leaf.{}", own) ||
                  edit_distance(typed, own) <= std::min<std::size_t>(own.size() / 3, 2);
         });
}

// Whether a key only tunes Java's driver or its pool of connections, in any of Spring's spellings.
bool tunes_java_pool(const std::string& key) {
  constexpr std::array names{"connectiontimeout",
                             "driver",
                             "driverclass",
                             "driverclassname",
                             "idletimeout",
                             "initialsize",
                             "keepalive",
                             "maxactive",
                             "maxidle",
                             "maximumpoolsize",
                             "maxlifetime",
                             "maxwait",
                             "minidle",
                             "minimumidle",
                             "minevictableidletimemillis",
                             "testonborrow",
                             "testonreturn",
                             "testwhileidle",
                             "validationquery",
                             "timebetweenevictionrunsmillis"};
  std::string name = boost::to_lower_copy(key.substr(key.rfind('.') + 1));
  std::erase_if(name, [](char letter) { return letter == '-' || letter == '_'; });
  return std::ranges::count(names, name) > 0;
}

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
    const char* url_key = TRY(choose(url_keys));
    const char* user_key = TRY(choose(user_keys));
    const char* password_key = TRY(choose(password_keys));
    if (!is_given("db")) {
      TRY(check_no_placeholder(url_key, "db"));
      TRY(check_no_placeholder(user_key, "db"));
      if (!is_given("db_password_file"))
        TRY(check_no_placeholder(password_key, "db_password_file"));
    }
    const std::string url = take(url_key);
    user_ = take(user_key);
    password_ = take(password_key);
    // Read the URL even if segments are off, so that turning them on later does not fall back to a
    // new SQLite file.
    if (const Status read = !has_segments && url.empty() ? Status() : read_jdbc_url(url); !read) {
      return bad_setting("{} in {} {}", url_key, origin_, read.error().detail);
    }
    take("leaf.jdbc.driver-class-name");
    const bool has_snowflake = TRY(take_switch("leaf.snowflake.enable"));
    TRY(read_snowflake_keys(has_snowflake));
    const std::vector<std::string_view> own_keys = setting_keys();
    for (const auto& [key, value] : properties_) {
      const bool is_foreign = std::ranges::count(own_keys, key) == 0 && !looks_misspelt(key);
      // No message shows a line without a value, which may be a password that slipped onto it.
      if (value.empty() && (!is_foreign || key.find('.') == key.npos))
        return bad_setting(origin_ + " has a line that is not KEY=VALUE");
      if (is_foreign) {
        TRY(check_foreign_key(key, value, has_snowflake || is_given("snowflake.registry")));
        assignments_.push_back({value.empty() ? "" : key, "", origin_, /*is_foreign=*/true});
        continue;
      }
      // The readers of these two check for placeholders themselves, and can accept one literally.
      const bool is_path = key == "snowflake.name" || key == "zookeeper";
      if (!is_path && has_placeholder(value) && is_overridden(key)) continue;
      if (!is_path) TRY(check_no_placeholder(key));
      assign(key, value);
    }
    return assignments_;
  }

 private:
  std::string take(const char* key, const char* otherwise = "") {
    const auto entry = properties_.extract(key);
    return entry ? entry.mapped() : otherwise;
  }

  // Returns the key that the file uses, and drops the other.
  Result<const char*> choose(const TwoKeys& keys) {
    const std::string of_server = value_in(properties_, keys.of_server);
    const std::string of_starter = value_in(properties_, keys.of_starter);
    if (!of_server.empty() && !of_starter.empty() && of_server != of_starter) {
      return bad_setting("{} and {} in {} differ; remove the one that Leaf does not use",
                         keys.of_server, keys.of_starter, origin_);
    }
    const bool is_starter = of_server.empty() && properties_.contains(keys.of_starter);
    take(is_starter ? keys.of_server : keys.of_starter);
    return is_starter ? keys.of_starter : keys.of_server;
  }

  bool is_overridden(std::string_view setting) const {
    return std::ranges::count(overrides_, setting, &Assignment::key) > 0;
  }

  bool is_given(std::string_view setting) const {
    return properties_.contains(setting) || is_overridden(setting);
  }

  // Placeholders are not expanded. Leaf's server does not expand them either, and the tool that
  // does may have other variables than this process. The message omits the value, because a
  // placeholder's default may be a password.
  Status check_no_placeholder(std::string_view key, std::string_view setting = "") const {
    if (!has_placeholder(value_in(properties_, key))) return {};
    return bad_setting(
        "{} in {} holds a ${{...}} placeholder, which leafd does not expand; write the "
        "value that it stands for{}",
        key, origin_, setting.empty() ? "" : fmt::format(", or set {}", setting));
  }

  // Forks of Leaf add keys that choose another epoch, table or source of worker ids. No list of
  // them could be complete, so a key under leaf. is refused unless it is known to change no ID.
  Status check_foreign_key(const std::string& key, const std::string& value,
                           bool has_snowflake) const {
    const bool is_for_snowflake = boost::istarts_with(key, "leaf.snowflake.");
    const bool names_leafs_own_mode = key == "leaf.snowflake.mode" && value == "zk_normal";
    if (!boost::istarts_with(key, "leaf.") || value.empty() || tunes_java_pool(key) ||
        names_leafs_own_mode || (is_for_snowflake && !has_snowflake))
      return {};
    return bad_setting(
        "{} in {} is no key of Leaf's or leafd's. A fork of Leaf may make its IDs differently "
        "because of it, and leafd could then repeat them; {}if the key changes no ID, take it out "
        "of leafd's copy of the file",
        in_quotes(key), origin_,
        is_for_snowflake ? "leave snowflake IDs to the fork with leaf.snowflake.enable=false, or "
                         : "");
  }

  // As in Leaf, it is on if the key is missing.
  Result<bool> take_switch(const char* key) {
    TRY(check_no_placeholder(key));
    const std::string value = boost::to_lower_copy(take(key, "true"));
    if (value == "true" || value == "false") return value == "true";
    return bad_setting("{} in {} must be true or false", key, origin_);
  }

  // The registry is either Leaf's ZooKeeper ensemble or off. Any other could hand out worker ids
  // that Leaf's nodes are using.
  Status read_snowflake_keys(bool is_on) {
    const char* address_key = TRY(choose(address_keys));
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
    TRY(check_no_placeholder(key, setting));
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
    return bad_setting(
        "{} in {} looks like {}, but Java reads {}, because it takes the file for "
        "Latin-1 and keeps spaces and a byte-order mark; nodes that differ in it "
        "repeat each other's IDs, so set {} to the one that the running nodes use, {}",
        key, origin_, in_quotes(typed), in_quotes(java_value), setting,
        is_name ? "between two slashes" : "with a slash after it");
  }

  void assign(std::string key, std::string value) {
    assignments_.push_back({std::move(key), std::move(value), origin_});
  }

  Status read_jdbc_url(std::string_view url) {
    // A mode, as in jdbc:mysql:loadbalance://, is ignored, because leafd finds the primary itself.
    const std::string_view driver = cut(cut(url, ':').second, ':').first;
    is_postgresql_ = driver == "postgresql";
    if (!url.starts_with("jdbc:") || url.find("://") == url.npos ||
        !(is_postgresql_ || driver == "mysql" || driver == "mariadb"))
      return bad_setting("must be jdbc:mysql://host:port/database, or jdbc:postgresql://...");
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
    std::vector<std::string> query;
    for (const auto& [name, value] : parameters_)
      query.push_back(name + "=" + percent_encode(trim(value)));
    if (has_tls_option_ && !is_tls_off_) assign("db_require_tls", "true");
    assign("db",
           fmt::format("{}://{}:{}@{}?{}", is_postgresql_ ? driver : "mysql", percent_encode(user_),
                       percent_encode(password_), location, fmt::join(query, "&")));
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
    if (is_postgresql_ && pass_to_libpq(option, value)) return {};
    if (option == "serversslcert") assign("db_ssl_ca", value);
    if (option.starts_with("clientcertificate") || option.starts_with("keystore")) {
      return bad_setting(
          "names a client certificate, which leafd cannot present; use an account that needs none, "
          "and take the option out");
    }
    // Once TLS is turned off, the other options for TLS have no effect, except sslMode.
    const bool is_for_tls = asks_for_tls(option, value);
    if (is_for_tls && option == "sslmode") assign("db_require_tls", "true");
    if (!is_for_tls && (option == "usessl" || option == "sslmode")) is_tls_off_ = true;
    if (is_for_tls) has_tls_option_ = true;
    return {};
  }

  // Returns false if libpq has no parameter that means the same.
  bool pass_to_libpq(const std::string& option, const std::string& value) {
    constexpr std::array same_names{"sslcert", "sslkey", "sslmode", "sslpassword", "sslrootcert"};
    if (option == "options" || option == "currentschema") {
      parameters_["options"] += (option == "options" ? " " : " -csearch_path=") + value;
    } else if (std::ranges::count(same_names, option) > 0) {
      parameters_[option] = value;
    } else {
      return false;
    }
    return true;
  }

  Properties properties_;
  Properties as_java_;
  std::string origin_;
  const std::vector<Assignment>& overrides_;
  std::string user_;
  std::string password_;
  // These four describe the JDBC URL.
  bool is_postgresql_ = false;
  bool has_tls_option_ = false;
  bool is_tls_off_ = false;
  std::map<std::string, std::string> parameters_;
  std::vector<Assignment> assignments_;
};

}  // namespace

Result<std::vector<Assignment>> parse_leaf_config(std::string_view text, const std::string& origin,
                                                  const std::vector<Assignment>& overrides) {
  Result<Properties> as_typed = parse_properties(text, Reading::as_typed);
  Result<Properties> as_java =
      as_typed ? parse_properties(text, Reading::as_java) : as_typed.error();
  if (!as_java) return bad_setting("in {}, {}", origin, as_java.error().detail);
  return LeafConfig(std::move(*as_typed), std::move(*as_java), origin, overrides).translate();
}

}  // namespace leafd
