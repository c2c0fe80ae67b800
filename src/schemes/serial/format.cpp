#include "schemes/serial/format.h"

#include <fmt/chrono.h>

namespace leafd::serial {

std::int64_t Format::radix() const {
  std::int64_t radix = 1;
  for (int i = 0; i < width; ++i) radix *= 10;
  return radix;
}

void Format::append(std::int64_t serial, std::string& text) const {
  const std::tm local = fmt::gmtime(static_cast<std::time_t>(serial / radix() * period_seconds));
  const auto out = std::back_inserter(text);
  fmt::format_to(out, "{}{:%Y%m%d}", prefix, local);
  if (!is_daily()) fmt::format_to(out, "{:%H%M%S}", local);
  fmt::format_to(out, "{:0{}}", serial % radix(), width);
}

}  // namespace leafd::serial
