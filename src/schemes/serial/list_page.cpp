#include "schemes/serial/list_page.h"

#include <fmt/chrono.h>

#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"
#include "base/url.h"

namespace leafd::serial {
namespace {

constexpr std::int64_t usual_page = 100;
constexpr std::int64_t largest_page = 1000;
constexpr std::int64_t largest_file = 100'000;

// A spreadsheet takes a cell for a formula, a number or a date unless it starts with a letter. An
// apostrophe before it keeps it text. The byte 0xEF starts the full-width forms of = and the like.
std::string csv_cell(const std::string& text) {
  const auto first = static_cast<unsigned char>(text.empty() ? 'a' : text.front());
  const bool is_letter = std::isalpha(first) != 0 || (first >= 0xC3 && first != 0xEF);
  return fmt::format("\"{}{}\"", is_letter ? "" : "'", boost::replace_all_copy(text, "\"", "\"\""));
}

}  // namespace

Result<PageQuery> read_page_query(const std::string& name, std::string_view query) {
  const std::string_view format = parameter(query, "format").value_or("json");
  if (format != "json" && format != "csv") return bad_request("format must be json or csv");
  const std::optional<std::string_view> limit = parameter(query, "limit");
  const Request filter = TRY(read_request(query));
  PageQuery page{.name = name, .filter = filter, .is_csv = format == "csv"};

  const std::int64_t largest = page.is_csv ? largest_file : largest_page;
  page.offset = parse_integer(parameter(query, "offset").value_or("0")).value_or(-1);
  page.limit = limit ? parse_integer(*limit).value_or(0) : usual_page;
  if (page.offset < 0 || page.offset > int64_max / 2 || page.limit < 1 || page.limit > largest)
    return bad_request("offset must be at least 0, and limit from 1 to {}", largest);
  // A file that is cut short would mislead, so without a limit, one more serial shows that.
  if (page.is_csv && !limit) page.limit = largest_file + 1;
  if (filter.day && (filter.day < parse_day("1970-01-01") || filter.day >= parse_day("2101-01-01")))
    return bad_request("date must be from 1970 to 2100");
  return page;
}

Status check_page_query(const PageQuery& page, const Format& format) {
  const auto& [name, filter, offset, limit, is_csv] = page;
  if (!format.is_keyed)
    return bad_request("serial {} is not keyed, so it has no list", in_quotes(name));
  if (!filter.series.empty() && !format.has_series())
    return bad_request("serial {} has no series", in_quotes(name));
  if (!filter.key.empty() && filter.series.empty() && format.has_series())
    return bad_request("a key belongs to its series, so name that too");
  return {};
}

Result<Receipt> write_list(const PageQuery& page, const Format& format,
                           const std::vector<Entry>& entries) {
  if (std::ssize(entries) > largest_file) {
    return bad_request(
        "a file holds {} serials at most; choose a series or a date, or give offset and limit",
        largest_file);
  }
  std::vector<std::string> rows;
  std::map<std::string, IdWriter> writers;  // By series.
  for (const auto& [position, key, unix_ms] : entries) {
    const auto& [series, number] = position;
    if (!writers.contains(series)) writers[series] = format.writer(series);
    std::string serial;
    writers[series](number, serial);
    const std::string time =
        fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(unix_ms / 1000), unix_ms % 1000);
    rows.push_back(
        page.is_csv
            ? fmt::format("{},{},{},{}\r\n", csv_cell(serial), csv_cell(series), csv_cell(key),
                          time)
            : fmt::format(R"({{"serial":{},{}"key":{},"time":"{}"}})", in_quotes(serial),
                          series.empty() ? "" : fmt::format(R"("series":{},)", in_quotes(series)),
                          in_quotes(key), time));
  }
  if (!page.is_csv) return Receipt{fmt::format(R"({{"serials":[{}]}})", joined(rows, ","))};
  // Excel reads a file as UTF-8 only if it starts with a byte order mark.
  return Receipt{.body = "\xEF\xBB\xBFserial,series,key,time\r\n" + joined(rows, ""),
                 .content_type = "text/csv;charset=UTF-8"};
}

}  // namespace leafd::serial
