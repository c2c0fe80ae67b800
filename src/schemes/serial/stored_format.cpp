#include "schemes/serial/stored_format.h"

#include "base/text.h"

namespace leafd::serial {

std::string fingerprint_of(const Format& format) {
  if (!format.is_in_db) return std::string(redis_fingerprint);
  if (!format.has_many_counters) {
    return fmt::format("store=db period={} width={} keyed={} prefix={}", format.period_name(),
                       format.width, format.is_keyed, in_quotes(format.prefix));
  }
  return fmt::format("store=db period={} month={} day={} keyed={} template={}",
                     format.period_name(), format.first_month, format.first_day, format.is_keyed,
                     in_quotes(format.source()));
}

std::string adjustments_of(const Format& format) {
  return fmt::format("start={} backdate_days={} allow_overlap={} utc_offset={} time_zone={}",
                     format.start, format.backdate_days, format.allows_overlap,
                     format.utc_offset_seconds, format.time_zone ? format.time_zone->name() : "");
}

std::optional<Format> parse_stored_format(std::string_view fingerprint,
                                          std::string_view adjustments) {
  // A prefix or a template holds no quotes, and nothing else that would need escaping.
  const auto [fields, quoted] = cut(fingerprint, '"');
  std::map<std::string_view, std::string_view> values;
  for (const std::string_view text : {fields, adjustments}) {
    for (const std::string_view field : split(text, ' ')) values.insert(cut(field, '='));
  }
  const auto number = [&](std::string_view key, std::int64_t usual) {
    return parse_integer(values[key]).value_or(usual);
  };
  const auto* const period = std::ranges::find_if(
      period_names, [&](const auto& named) { return named.first == values["period"]; });
  if (period == period_names.end()) return {};

  Format format;
  format.has_many_counters = values.contains("template");
  (format.has_many_counters ? format.template_text : format.prefix) = cut(quoted, '"').first;
  format.period = period->second;
  format.width = static_cast<int>(number("width", 0));
  format.first_month = static_cast<int>(number("month", 1));
  format.first_day = static_cast<int>(number("day", 1));
  format.start = number("start", 1);
  format.backdate_days = number("backdate_days", 0);
  format.utc_offset_seconds = number("utc_offset", 0);
  format.is_in_db = true;
  format.is_keyed = values["keyed"] == "true";
  format.allows_overlap = values["allow_overlap"] == "true";
  const std::string zone(values["time_zone"]);
  if (!zone.empty() && !cctz::load_time_zone(zone, &format.time_zone.emplace())) return {};
  if (!check_format(format)) return {};
  format.width = format.pattern().width();
  return format;
}

Format as_stored(const Format& format, std::string_view fingerprint) {
  if (!format.is_in_db || fingerprint == fingerprint_of(format)) return format;
  const std::optional<Format> stored = parse_stored_format(fingerprint, adjustments_of(format));
  const auto texts_of = [](const Format& own) {
    return std::tuple(own.source(), own.period, own.first_month, own.first_day, own.is_keyed);
  };
  return stored && texts_of(*stored) == texts_of(format) ? *stored : format;
}

}  // namespace leafd::serial
