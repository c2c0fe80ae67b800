#pragma once

#include "api/draw_request.h"
#include "base/range.h"
#include "http/handler.h"

namespace leafd::api {

// A cached reply would be a duplicate ID.
inline constexpr std::string_view text_headers =
    "Content-Type: text/plain;charset=UTF-8\r\nCache-Control: no-store\r\n";

std::string_view headers_for(Format format);

void reply_with(const Ids& ids, Format format, http::Exchange& exchange);

// For IDs that are text, and are made as the reply is written. `append_id` writes the next.
void reply_with(std::function<void(std::string&)> append_id, const DrawOptions& options,
                http::Exchange& exchange);

}  // namespace leafd::api
