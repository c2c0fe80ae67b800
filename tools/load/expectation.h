#pragma once

#include <optional>
#include <string>

namespace leafd::load {

// What a right reply to one request holds, as far as its path and query tell.
struct Expectation {
  // `any` is for a path that is not one of leafd's, as behind a proxy that renames the routes.
  enum class Form { number, uuid, text, any };

  std::string counter;             // Equal for all requests whose IDs must differ.
  std::optional<std::string> key;  // That of a keyed serial.
  Form form = Form::any;
  bool should_rise = true;
  bool is_json = false;
  std::int64_t count = 1;
};

Expectation expectation_of(std::string_view target);

// Such as `order` for a segment tag, or `serial/invoice series=MH`.
std::string tag_label_of(std::string_view target);

}  // namespace leafd::load
