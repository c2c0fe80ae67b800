#include "load/reply.h"

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace leafd::load {

std::string cause_of(const http::Answer& answer) {
  if (answer.status == 0) return std::string(answer.failure.empty() ? "no reply" : answer.failure);
  constexpr std::size_t longest_code = 40;
  const auto problem = nlohmann::json::parse(answer.body, nullptr, /*allow_exceptions=*/false);
  if (const auto found = problem.find("code"); found != problem.end() && found->is_string()) {
    // A proxy may answer with JSON of its own, whose text must not reach the terminal.
    const auto& code = found->get_ref<const std::string&>();
    if (!code.empty() && code.size() <= longest_code &&
        code.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == code.npos)
      return code;
  }
  return fmt::format("HTTP {}", answer.status);
}

std::optional<std::string> lines_from_json(std::string_view body, std::int64_t most) {
  try {
    const auto reply = nlohmann::json::parse(body);
    if (reply.contains("ids")) return joined(reply.at("ids").get<std::vector<std::string>>(), "\n");
    std::string lines;
    for (const nlohmann::json& range : reply.at("ranges")) {
      const auto first = parse_integer(range.at("first").get<std::string>());
      const auto count = range.at("count").get<std::int64_t>();
      const auto stride = range.at("stride").get<std::uint64_t>();
      if (!first || count < 0 || count > most) return std::nullopt;
      most -= count;
      auto id = static_cast<std::uint64_t>(*first);
      for (std::int64_t i = 0; i < count; ++i, id += stride) lines += std::to_string(id) + '\n';
    }
    return lines;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace leafd::load
