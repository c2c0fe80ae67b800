#include "settings/readers.h"
#include "support/catch.h"
#include "support/process.h"

namespace leafd::test {
namespace {

constexpr std::int64_t last_day = 21'000;  // In 2027.

Result<serial::Format> serial_format(const std::string& fields) {
  serial::Options options;
  TRY(readers::serial_formats(R"([{"name": "n", )" + fields + "}]", options));
  return options.format_of("n");
}

std::string first_serial_at(const serial::Format& format, std::int64_t time) {
  return format.to_text(format.period_at(time) * format.radix() + 1);
}

}  // namespace

TEST_CASE("each period starts at midnight in its time zone") {
  constexpr std::int64_t new_year_in_berlin = 1'798'758'000;  // 2026-12-31 23:00 UTC.
  const auto [period, before, after] = GENERATE(
      table<std::string, std::string, std::string>({{"day", "202612310001", "202701010001"},
                                                    {"month", "2026120001", "2027010001"},
                                                    {"year", "20260001", "20270001"},
                                                    {"never", "0001", "0001"}}));
  for (const char* zone : {R"("time_zone": "Europe/Berlin")", R"("utc_offset": "+01:00")"}) {
    const serial::Format format =
        must(serial_format(fmt::format(R"("period": "{}", {})", period, zone)));
    CHECK(first_serial_at(format, new_year_in_berlin - 1) == before);
    CHECK(first_serial_at(format, new_year_in_berlin) == after);
    CHECK(format.to_text(must(format.parse(after, "", last_day))) == after);
  }
}

TEST_CASE("days follow one another with no gap or overlap, also where clocks change at midnight") {
  const std::string zone =
      GENERATE("Europe/Berlin", "America/Santiago", "America/Havana", "America/St_Johns");
  const serial::Format format =
      must(serial_format(fmt::format(R"("period": "day", "time_zone": "{}")", zone)));
  std::set<std::int64_t> lengths;
  int misplaced = 0;
  // Until 2011, St John's set its clocks back a minute after midnight.
  for (const std::int64_t first_day : {14'610, 20'819}) {
    for (std::int64_t day = first_day; day < first_day + 365; ++day) {
      const std::int64_t start = format.start_of(day);
      const std::int64_t end = format.start_of(day + 1);
      lengths.insert((end - start) / 3600);
      for (const std::int64_t time : {start, start + 90, end - 1})
        misplaced += format.period_at(time) == day ? 0 : 1;
    }
  }
  CHECK(misplaced == 0);
  CHECK(lengths == std::set<std::int64_t>{23, 24, 25});
}

TEST_CASE("only a serial of the format can be parsed") {
  const serial::Format format = must(serial_format(R"("prefix": "INV", "period": "month")"));
  CHECK(format.parse("INV2027020017", "", last_day) == (57 * 12 + 1) * 10'000 + 17);
  for (const char* text : {"", "ABC2027020017", "INV2027130017", "INV202702017", "INV202702-017"})
    CHECK_FALSE(format.parse(text, "", last_day));
}

TEST_CASE("a serial's format is refused if its parts do not go together") {
  const auto [fields, cause] = GENERATE(table<std::string, std::string>(
      {{R"("keyed": true, "store": "redis")", "keyed needs"},
       {R"("time_zone": "Europe/Berlin")", "a day or longer"},
       {R"("period": "day", "time_zone": "Europe/Bonn")", "such as Europe/Berlin"},
       {R"("period": "day", "time_zone": "/etc/localtime")", "such as Europe/Berlin"},
       {R"("period": "day", "time_zone": "UTC", "utc_offset": "+01:00")", "either"},
       {R"("store": "mysql")", "redis or db"}}));
  CHECK_THAT(serial_format(fields).error().detail, has(cause));
}

TEST_CASE("two serials that could give the same text are refused, unless both allow it") {
  const auto read = [](const std::string& first, const std::string& second) {
    serial::Options options;
    return readers::serial_formats(
        fmt::format(R"([{{"name": "a", {}}}, {{"name": "b", {}}}])", first, second), options);
  };
  const std::string yearly = R"("prefix": "INV", "period": "year")";
  for (const std::string& twin : Args{yearly, yearly + R"(, "store": "db")",
                                      R"("prefix": "INV", "period": "never", "width": 8)",
                                      R"("prefix": "INV2027", "period": "never")",
                                      R"("prefix": "INV", "period": "month", "width": 2)"}) {
    CAPTURE(twin);
    CHECK_THAT(read(yearly, twin).error().detail, has("same texts") && has("allow_overlap"));
    const std::string allows = R"(, "allow_overlap": true)";
    CHECK_FALSE(read(yearly + allows, twin));
    CHECK(read(yearly + allows, twin + allows));
  }
  for (const char* other :
       {R"("prefix": "CRN", "period": "year")", R"("prefix": "INV", "period": "day")",
        R"("prefix": "INV-", "period": "year", "width": 3)"})
    CHECK(read(yearly, other));
}

}  // namespace leafd::test
