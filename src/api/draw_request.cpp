#include "api/draw_request.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/url.h"

namespace leafd::api {
namespace {

constexpr std::int64_t max_count = 100'000;
constexpr std::int64_t max_count_as_ranges = 1'000'000;

}  // namespace

Target split_target(std::string_view target) {
  auto [path, query] = cut(target, '?');
  // Requests made for a proxy name the scheme and host too (RFC 9112, section 3.2.2).
  if (const std::size_t scheme = path.starts_with('/') ? path.npos : path.find("://");
      scheme != path.npos) {
    path.remove_prefix(std::min(path.size(), path.find('/', scheme + 3)));
  }
  if (path.empty()) path = "/";
  // A caller whose base URL ends in a slash sends two, and Leaf serves that.
  while (path.starts_with("//")) path.remove_prefix(1);
  if (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  return {path, query};
}

Status decode_name(std::string_view segment, std::string& name) {
  if (segment.find('/') != std::string_view::npos) {
    return Error{ErrorCode::not_found, "there is no such route; a / in a tag is written %2F"};
  }
  if (!percent_decode(segment, name)) return bad_request("a % in a tag is written %25");
  return check_name(name);
}

Result<DrawOptions> parse_draw_options(std::string_view query) {
  DrawOptions options;
  if (const auto format = parameter(query, "format")) {
    if (format != "json" && format != "ranges") {
      return bad_request("format must be json or ranges; leave it out for plain text");
    }
    options.format = format == "json" ? Format::json : Format::ranges;
  }
  const std::optional<std::string_view> count = parameter(query, "count");
  if (!count) return options;

  options.count = parse_integer(*count).value_or(0);
  if (options.format == Format::bare) options.format = Format::lines;
  if (options.count < 1 ||
      options.count > (options.format == Format::ranges ? max_count_as_ranges : max_count)) {
    return bad_request(
        fmt::format("count must be a whole number from 1 to {}, or to {} with format=ranges",
                    max_count, max_count_as_ranges));
  }
  return options;
}

}  // namespace leafd::api
