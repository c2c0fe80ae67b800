#pragma once

#include "api/access.h"
#include "api/refusal.h"

// The route /api/<scheme>/get/<key>.
namespace leafd::api {

// Replies must never be cached, because a cached reply would repeat an ID.
inline constexpr std::string_view text_headers =
    "Content-Type: text/plain;charset=UTF-8\r\nCache-Control: no-store\r\n";
inline constexpr std::string_view json_headers =
    "Content-Type: application/json\r\nCache-Control: no-store\r\n";

// Replaces `key` with the name that a part of the path stands for.
Status decode_key(std::string_view encoded, std::string& key);

enum class Format {
  bare,
  // One ID that is a number. Its digits are both text and JSON, so Accept chooses their label.
  number_as_text,
  number_as_json,
  lines,
  json,
  ranges,
};

struct DrawOptions {
  std::int64_t count = 1;
  Format format = Format::bare;
};

// Reads `count` and `format`, and ignores other parameters.
Result<DrawOptions> parse_draw_options(std::string_view query);

// Draws IDs for a caller who may use `key`, and replies with them now or later.
void get_ids(const Caller& caller, const std::string& key, std::string_view query,
             const http::Request& request, const Bearer& bearer);

}  // namespace leafd::api
