#include "api/draw_request.h"
#include "base/text.h"
#include "fuzz.h"

void leafd::fuzz(std::string_view input) {
  const api::Target target = api::split_target(input);
  if (const auto options = api::parse_draw_options(target.query)) {
    check(options->count >= 1 && options->count <= 1'000'000, "a count is within its limits");
  }
  std::string name;
  if (!api::decode_name(target.path.substr(target.path.rfind('/') + 1), name)) return;
  std::string again;
  check(api::decode_name(percent_encode(name), again) && again == name, "a tag has a path");
  check(in_quotes(name).find('\n') == std::string::npos, "a tag cannot forge a log line");
}
