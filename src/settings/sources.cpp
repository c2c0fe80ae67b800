#include "settings/sources.h"

#include <fnmatch.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "base/file.h"
#include "base/text.h"

namespace leafd {
namespace {

using Json = nlohmann::json;

constexpr std::size_t largest_config_kib = 4096;

// Turns nested objects into assignments with dotted keys. It stops and returns false at the first
// unknown key: one is enough to refuse the file, and many with a long prefix could exhaust memory.
bool flatten(const Json& object, const std::string& prefix, const std::string& origin,
             std::vector<Assignment>& assignments) {
  static const std::vector<std::string_view> keys = setting_keys();
  for (const auto& [name, value] : object.items()) {
    if (value.is_null()) continue;
    const bool is_known = std::ranges::count(keys, prefix + name) > 0;
    // Within a setting's value, a name may be a secret and must not be shown as an unknown key.
    if (value.is_object() && !is_known) {
      if (!flatten(value, prefix + name + ".", origin, assignments)) return false;
      continue;
    }
    assignments.push_back(
        {prefix + name, value.is_string() ? value.get<std::string>() : value.dump(), origin});
    if (!is_known) return false;
  }
  return true;
}

// Checks JSON text before a value is built from it. It fails if the text is nested too deeply,
// because the library copies and prints values by recursion, and would overflow the stack. It
// returns any key that an object has twice, of which the library would silently keep the last.
// A syntax error is left for the caller's own parse to report.
Result<std::optional<std::string>> find_repeated_key(std::string_view json) {
  using Event = Json::parse_event_t;
  constexpr int deepest = 32;
  std::array<std::set<std::string>, deepest + 1> keys_by_depth;
  std::optional<std::string> repeated;
  bool is_too_deep = false;
  const auto look_at = [&](int depth, Event event, const Json& parsed) {
    const bool goes_deeper = event == Event::object_start || event == Event::array_start;
    is_too_deep = is_too_deep || (goes_deeper && depth >= deepest);
    if (is_too_deep) return false;
    if (goes_deeper) keys_by_depth.at(depth + 1).clear();
    if (event == Event::key && !keys_by_depth.at(depth).insert(parsed).second) repeated = parsed;
    return false;  // No value is built.
  };
  std::ignore = Json::parse(json, look_at, /*allow_exceptions=*/false, /*ignore_comments=*/true);
  if (!is_too_deep) return repeated;
  return bad_setting("it is nested deeper than the limit of {} levels", deepest);
}

Result<Json> parse_object(const std::string& content, const std::string& origin) {
  const Result<std::optional<std::string>> repeated = find_repeated_key(content);
  if (!repeated) return bad_setting("cannot use {}: {}", origin, repeated.error().detail);
  try {
    Json json = Json::parse(content, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
    if (const std::optional<std::string>& key = *repeated)
      return bad_setting("{} has {} twice", origin, in_quotes(*key));
    if (!json.is_object()) return bad_setting(origin + " must hold one JSON object");
    return json;
  } catch (const Json::parse_error& failure) {
    // Not the library's message: it quotes the text, which may be a password.
    const std::string_view before = std::string_view(content).substr(0, failure.byte - 1);
    return bad_setting("{} is not valid JSON at line {}; check the commas and quotes", origin,
                       std::count(before.begin(), before.end(), '\n') + 1);
  } catch (const Json::out_of_range&) {
    return bad_setting(origin + " holds a number that is too large");
  }
}

std::string variable_for(std::string_view key) {
  std::string name = "LEAFD_" + boost::to_upper_copy(std::string(key));
  std::replace(name.begin(), name.end(), '.', '_');
  return name;
}

// Kubernetes sets such variables for each Service, and starts their names with the Service's. For
// NAME_PORT only the value tells, because a Service called leafd-snowflake gives a setting's name.
bool is_service_link(std::string_view name, std::string_view value) {
  const auto matches = [](const char* pattern, std::string_view text) {
    return ::fnmatch(pattern, std::string(text).c_str(), FNM_EXTMATCH) == 0;
  };
  return matches("*_SERVICE_@(HOST|PORT|PORT_*)", name) ||
         matches("*_PORT_+([0-9])_@(TCP|UDP|SCTP)?(_ADDR|_PORT|_PROTO)", name) ||
         (name.ends_with("_PORT") && matches("@(tcp|udp|sctp)://*", value));
}

}  // namespace

Status read_json_array(std::string_view text, std::string_view example,
                       const std::function<Status(const Json&)>& read) try {
  TRY(find_repeated_key(text).status());
  for (const Json& item : Json::parse(text).get<Json::array_t>()) TRY(read(item));
  return {};
} catch (const Json::exception&) {
  return bad_setting("it must be like {}", example);
}

Result<std::vector<Assignment>> read_config_file(const std::filesystem::path& path,
                                                 const std::vector<Assignment>& overrides) {
  const std::string content = TRY(read_file(path, largest_config_kib));
  const std::string origin = in_quotes(path.string());
  if (boost::to_lower_copy(path.extension().string()) == ".properties")
    return parse_leaf_config(content, origin, overrides);
  const Json json = TRY(parse_object(content, origin));
  std::vector<Assignment> assignments;
  flatten(json, "", origin, assignments);
  return assignments;
}

std::vector<Assignment> read_environment(const char* const* environment) {
  const std::vector<std::string_view> keys = setting_keys();
  std::vector<Assignment> assignments;
  for (; *environment != nullptr; ++environment) {
    const std::string_view name = cut(*environment, '=').first;
    const std::string_view value = cut(*environment, '=').second;
    if (!name.starts_with("LEAFD_") || is_service_link(name, value)) continue;

    const auto key = std::ranges::find(keys, name, variable_for);
    assignments.push_back({std::string(key == keys.end() ? name : *key), std::string(value),
                           key == keys.end() ? "the environment" : std::string(name)});
  }
  return assignments;
}

}  // namespace leafd
