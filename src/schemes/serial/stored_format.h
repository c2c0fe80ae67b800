#pragma once

#include "schemes/serial/format.h"

// The two texts by which the database records a name's format. Both are stored, and must not
// change.
namespace leafd::serial {

// The database joins names and series with this, so no name that it keeps may hold it.
inline constexpr char row_separator = '\x1f';

// The fingerprint is the part that a name keeps for good. It names the format's store, and differs
// for formats whose serials are stored or written differently. The state directory has it too.
inline constexpr std::string_view redis_fingerprint = "store=redis";
std::string fingerprint_of(const Format& format);

// The part that may change, because no change to it can repeat a text.
std::string adjustments_of(const Format& format);

// The reverse of both. There is none for a format on Redis, or one that this node cannot use.
std::optional<Format> parse_stored_format(std::string_view fingerprint,
                                          std::string_view adjustments = "");

// Returns the form in which a name with this fingerprint is stored, if `format` writes the same
// texts, and otherwise `format` itself. So a name can move from a prefix to the equal template.
Format as_stored(const Format& format, std::string_view fingerprint);

}  // namespace leafd::serial
