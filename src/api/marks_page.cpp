#include "api/marks_page.h"

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace leafd::api {

std::string to_marks_page(const NodeMarks& marks) {
  nlohmann::json stores = nlohmann::json::object();
  for (const auto& [store, table] : marks) {
    nlohmann::json& tags = stores[store] = nlohmann::json::object();
    for (const auto& [tag, mark] : table) {
      tags[tag] = {{"max_id", std::to_string(mark.max_id)},
                   {"stamp_renewal", mark.renewal},
                   {"clock_floor", mark.is_floored}};
    }
  }
  return nlohmann::json{{"stores", stores}}.dump() + '\n';
}

std::optional<NodeMarks> from_marks_page(std::string_view page) {
  NodeMarks marks;
  try {
    const nlohmann::json reply = nlohmann::json::parse(page);
    for (const auto& [store, tags] : reply.at("stores").items()) {
      MarkTable& table = marks[store];
      for (const auto& [tag, mark] : tags.items()) {
        const auto max_id = parse_integer(mark.at("max_id").get<std::string>());
        if (!max_id) return std::nullopt;
        table[tag] = {.max_id = *max_id,
                      .renewal = mark.at("stamp_renewal"),
                      .is_floored = mark.at("clock_floor")};
      }
    }
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
  return marks;
}

}  // namespace leafd::api
