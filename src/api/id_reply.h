#pragma once

#include "api/draw_request.h"
#include "http/handler.h"
#include "schemes/scheme.h"

namespace leafd::api {

// Replies must never be cached, because a cached reply would repeat an ID.
inline constexpr std::string_view text_headers =
    "Content-Type: text/plain;charset=UTF-8\r\nCache-Control: no-store\r\n";

std::string_view headers_for(Format format);

// Replies with IDs that were drawn from `scheme` for `key`.
void reply_with(const Ids& ids, Scheme& scheme, std::string_view key, Format format,
                http::Exchange& exchange);

}  // namespace leafd::api
