// The readers of the settings `serial.*` and `code.formats`.

#include <nlohmann/json.hpp>

#include "schemes/serial/stored_format.h"
#include "settings/readers.h"
#include "settings/sources.h"

namespace leafd::readers {
namespace {

Status prefix(std::string_view value, std::string& field) {
  field = value;
  // So that it needs no escaping, in JSON or on a line.
  if (value.size() <= 64 && in_quotes(value).size() == value.size() + 2) return {};
  return bad_setting(
      "it must be up to 64 bytes, without quotes, backslashes or control characters");
}

Status serial_template(std::string_view value, std::string& field) {
  field = value;
  if (value.size() <= 160 && in_quotes(value).size() == value.size() + 2)
    return serial::Template::parse(value).status();
  return bad_setting(
      "it must be up to 160 bytes, without quotes, backslashes or control characters");
}

Status year_start(std::string_view value, serial::Format& format) {
  // 1970 is no leap year, and a year must start on a day that every year has.
  const std::optional<std::int64_t> day = serial::parse_day(fmt::format("1970-{}", value));
  if (!day) return bad_setting("it must be a day such as 04-01, written as MM-DD");
  const cctz::civil_day date = cctz::civil_day() + *day;
  format.first_month = date.month();
  format.first_day = date.day();
  return {};
}

// A template that names no period starts again with the shortest that it shows.
serial::Period period_shown_by(const serial::Template& text) {
  using enum serial::Template::Field;
  if (text.has(dd)) return serial::Period::day;
  if (text.has(mm)) return serial::Period::month;
  const bool has_year = text.has(yyyy) || text.has(yy) || text.has(end_yyyy) || text.has(end_yy);
  return has_year ? serial::Period::year : serial::Period::endless;
}

Status tag_name(std::string_view value, std::string& field) {
  field = value;
  return check_name(value);
}

Status time_zone(std::string_view value, std::optional<cctz::time_zone>& field) {
  // The library would also take the path of a file, or the machine's own zone, in which nodes
  // could differ.
  const bool is_name = value.find_first_of(".:") == value.npos && !value.starts_with('/') &&
                       !value.empty() && value != "localtime";
  if (is_name && cctz::load_time_zone(std::string(value), &field.emplace())) return {};
  return bad_setting("it must be a name such as Europe/Berlin, from the package tzdata");
}

Status read_fields(const nlohmann::json& object, const std::map<std::string, Reader>& readers) {
  for (const auto& [key, value] : object.items()) {
    const auto reader = readers.find(key);
    if (reader == readers.end()) {
      const auto keys = mapped(readers, [](const auto& known) { return known.first; });
      return bad_setting("a format has only the keys {}", joined(keys));
    }
    const Status read = reader->second(value.is_string() ? value.get<std::string>() : value.dump());
    if (!read) return bad_setting("{}: {}", key, read.error().detail);
  }
  return {};
}

Status read_format(const nlohmann::json& object, serial::Format& format) {
  const auto& periods = serial::period_names;
  TRY(read_fields(object, {{"name", check_name},
                           {"prefix", into(format.prefix, prefix)},
                           {"template", into(format.template_text, serial_template)},
                           {"year_starts", into(format, year_start)},
                           {"start", number(format.start, 1, serial::highest_counter)},
                           {"backdate_days", number(format.backdate_days, 0, 36'500)},
                           {"period", choice(format.period, {periods.begin(), periods.end()})},
                           {"width", number(format.width, 1, serial::widest_counter)},
                           {"utc_offset", into(format.utc_offset_seconds, utc_offset)},
                           {"time_zone", into(format.time_zone, time_zone)},
                           {"store", choice(format.is_in_db, {{"redis", false}, {"db", true}})},
                           {"keyed", boolean(format.is_keyed)},
                           {"allow_overlap", boolean(format.allows_overlap)}}));
  if (object.contains("template")) {
    if (object.contains("prefix") || object.contains("width"))
      return bad_setting("give either template, or prefix and width");
    format.width = format.pattern().width();
    if (!object.contains("period")) format.period = period_shown_by(format.pattern());
  }
  format.has_many_counters = object.contains("template") || format.start > 1 ||
                             format.backdate_days > 0 || format.first_month > 1 ||
                             format.first_day > 1;
  if (!object.contains("store")) format.is_in_db = format.is_keyed || format.has_many_counters;
  if (format.is_keyed && !format.is_in_db) return bad_setting(R"(keyed needs "store": "db")");
  if (format.has_many_counters && !format.is_in_db)
    return bad_setting(R"(template, year_starts, start and backdate_days need "store": "db")");
  const std::string name = object.at("name");
  if (format.is_in_db && (name.find(serial::row_separator) != name.npos ||
                          (format.has_many_counters && name.size() > 900)))
    return bad_setting("name: it must not hold U+001F, and with a template, 900 bytes at most");
  TRY(check_format(format));
  if (!format.time_zone) return {};
  if (object.contains("utc_offset")) return bad_setting("give either time_zone or utc_offset");
  if (format.period != serial::Period::second) return {};
  return bad_setting(
      "time_zone needs a period of a day or longer, because daylight saving time repeats an hour");
}

Status read_format(const nlohmann::json& object, code::Format& format) {
  using enum code::Alphabet;
  TRY(read_fields(object,
                  {{"name", check_name},
                   {"tag", into(format.tag, tag_name)},
                   {"key_file", text(format.key_file)},
                   {"length", number(format.length, 1, code::longest_code)},
                   {"alphabet", choice(format.alphabet, {{"digits", digits}, {"base32", base32}})},
                   {"prefix", into(format.prefix, prefix)},
                   {"check", boolean(format.has_check)},
                   {"blocklist_file", text(format.blocklist_file)}}));
  for (const char* key : {"tag", "key_file", "length"}) {
    if (!object.contains(key)) return bad_setting("a format needs a {}", key);
  }
  if (format.domain() >= code::smallest_domain) return {};
  return bad_setting(
      "length: a format needs a million codes or more, so at least 6 digits, or 4 characters of "
      "base32");
}

// Reads a JSON array of formats, each of which starts as a copy of `usual`.
template <typename Format>
Status read_formats(std::string_view text, const Format& usual, std::string_view example,
                    std::map<std::string, Format, std::less<>>& formats) {
  formats.clear();
  return read_json_array(text, example, [&](const nlohmann::json& object) -> Status {
    const auto [entry, is_new] = formats.try_emplace(object.at("name").get<std::string>(), usual);
    if (!is_new) return bad_setting(in_quotes(entry->first) + " is there twice");
    return read_format(object, entry->second);
  });
}

}  // namespace

Status utc_offset(std::string_view value, std::int64_t& field) {
  const bool has_form =
      value.size() == 6 && (value[0] == '+' || value[0] == '-') && value[3] == ':';
  const std::int64_t hours = has_form ? parse_integer(value.substr(1, 2)).value_or(-1) : -1;
  const std::int64_t minutes = has_form ? parse_integer(value.substr(4)).value_or(-1) : -1;
  if (hours < 0 || hours > 14 || minutes < 0 || minutes > 59)
    return bad_setting("it must be a fixed offset such as +08:00 or -03:30");
  field = (value[0] == '-' ? -60 : 60) * (hours * 60 + minutes);
  return {};
}

Status serial_formats(std::string_view text, serial::Options& options) {
  TRY(read_formats(text, options.usual,
                   R"([{"name": "invoice", "prefix": "INV", "period": "day"}])", options.formats));
  for (const auto& [name, format] : options.formats) {
    for (const auto& [other_name, other] : options.formats) {
      if (format.allows_overlap || name == other_name || !may_overlap(format, other)) continue;
      return bad_setting("serial {} could issue the same texts as serial {}; {}", in_quotes(name),
                         in_quotes(other_name), serial::overlap_remedy);
    }
  }
  return {};
}

Status code_formats(std::string_view value, Replaceable<code::Formats>& field) {
  code::Formats formats;
  TRY(read_formats(value, code::Format(),
                   R"([{"name": "coupon", "tag": "coupon", "key_file": "FILE", "length": 12}])",
                   formats));
  field = formats;
  std::set<std::string> tags;
  for (const auto& [name, format] : formats) {
    if (tags.insert(format.tag).second) continue;
    return bad_setting("tag {} has two formats; give each a tag of its own", in_quotes(format.tag));
  }
  return {};
}

}  // namespace leafd::readers
