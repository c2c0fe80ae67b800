#include "load/results.h"

#include <nlohmann/json.hpp>

// An absent figure is written as null.
template <>
struct nlohmann::adl_serializer<std::optional<double>> {
  static void to_json(json& out, const std::optional<double>& figure) {
    out = figure ? json(*figure) : json();
  }
  static void from_json(const json& in, std::optional<double>& figure) {
    figure = in.is_null() ? std::nullopt : std::optional(in.get<double>());
  }
};

namespace leafd::load {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Criteria, max_errors, max_p99_ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Slice, at_seconds, rate, p50_ms, p99_ms, max_ms, errors)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Phase, name, from_seconds, to_seconds, requests, errors, p50_ms,
                                   p99_ms, max_ms, outcome)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Share, name, requests, errors, p50_ms, p99_ms, max_ms,
                                   errors_by_cause)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Results, version, name, urls, failure, criteria, cut_short_at,
                                   seconds, requests, errors, ids, duplicates, changed_serials,
                                   out_of_order, p50_ms, p99_ms, p999_ms, max_ms, errors_by_cause,
                                   warnings, phases, nodes, tags, timeline)

std::string to_json_text(const Results& results) {
  const nlohmann::json fields = results;
  nlohmann::ordered_json file{{"passed", results.failure.empty()}};
  for (const char* key : {"failure", "criteria"}) file[key] = fields.at(key);
  file.update(nlohmann::ordered_json(fields));
  return file.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

Result<Results> from_json_text(const std::string& text) {
  try {
    nlohmann::json json = nlohmann::json::parse(text);
    // The files of earlier versions lack these.
    const nlohmann::json defaults = Results();
    for (const char* key : {"urls", "failure", "criteria", "cut_short_at", "changed_serials",
                            "phases", "nodes", "tags"})
      json.emplace(key, defaults.at(key));
    for (nlohmann::json& phase : json.at("phases")) phase.emplace("outcome", "");
    return json.get<Results>();
  } catch (const nlohmann::json::exception& failure) {
    return bad_setting("it is not what leaf-load --json writes ({})", failure.what());
  }
}

}  // namespace leafd::load
