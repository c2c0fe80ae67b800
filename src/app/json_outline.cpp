#include "app/json_outline.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>
#include <vector>

namespace leafd::app {
namespace {

constexpr std::size_t deepest_json = 32;

// Each method returns whether to read on.
class Outliner final : public nlohmann::json::json_sax_t {
 public:
  explicit Outliner(JsonOutline& outline) : outline_(outline) {}

  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool key(std::string& name) override {
    if (!keys_by_level_.back().insert(name).second) outline_.repeated_key = name;
    return true;
  }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(std::int64_t /*value*/) override { return true; }
  bool number_unsigned(std::uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*failure*/) override {
    return false;
  }

 private:
  bool enter() {
    keys_by_level_.emplace_back();
    if (keys_by_level_.size() <= deepest_json) return true;
    outline_.depth =
        Error{ErrorCode::misconfigured,
              fmt::format("it is nested deeper than the limit of {} levels", deepest_json)};
    return false;
  }

  bool leave() {
    keys_by_level_.pop_back();
    return true;
  }

  JsonOutline& outline_;
  std::vector<std::set<std::string>> keys_by_level_;
};

}  // namespace

JsonOutline outline_json(std::string_view text) {
  JsonOutline outline;
  Outliner outliner(outline);
  nlohmann::json::sax_parse(text, &outliner, nlohmann::json::input_format_t::json, /*strict=*/true,
                            /*ignore_comments=*/true);
  return outline;
}

}  // namespace leafd::app
