#include "schemes/serial/request.h"

#include "base/text.h"
#include "base/url.h"

namespace leafd::serial {
namespace {

constexpr const char* key_rule = "1 to 255 characters of UTF-8, percent-encoded";

}  // namespace

Result<Request> read_request(std::string_view query) {
  Request request{.key = text_parameter(query, "key").value_or(""),
                  .series = text_parameter(query, "series").value_or(""),
                  .arrived = Clock::now()};
  if (parameter(query, "key") && !check_name(request.key))
    return bad_request("a key must be {}", key_rule);
  if (parameter(query, "series")) TRY(check_series_name(request.series));
  if (!parameter(query, "date")) return request;
  request.day = parse_day(text_parameter(query, "date").value_or(""));
  if (!request.day) return bad_request("date must be a day, written as YYYY-MM-DD");
  return request;
}

Status check_series_name(std::string_view series) {
  if (!series.empty() && series.size() <= longest_series &&
      series.find_first_not_of(series_characters) == series.npos)
    return {};
  return bad_request("a series must be 1 to {} ASCII letters, digits, hyphens, underscores or dots",
                     longest_series);
}

Status check_request(const Request& request, std::string_view name, const Format& format) {
  if (format.is_keyed && request.key.empty())
    return bad_request("this serial needs a key: {}", key_rule);
  if (!format.is_keyed && !request.key.empty()) {
    return bad_request(
        "serial.formats has no keyed serial {}, so a retry would get a new number; check "
        "the name, or send no key",
        in_quotes(name));
  }
  const bool has_series = format.has_many_counters && format.has_series();
  if (has_series && request.series.empty()) return bad_request("this serial needs a series");
  if (!has_series && !request.series.empty()) {
    return bad_request("serial {} has no series; that needs a template with {{series}} in it",
                       in_quotes(name));
  }
  if (request.day && !format.is_in_db)
    return bad_request("serial {} is kept in Redis, which takes no date", in_quotes(name));

  if (format.is_keyed && request.count > 1)
    return bad_request("count can be 1 at most with a keyed serial");
  const std::int64_t most = format.per_period() * (format.periods_to_borrow() + 1);
  if (format.has_many_counters || request.count <= most) return {};
  return bad_request("count can be {} at most with this serial's width", most);
}

}  // namespace leafd::serial
