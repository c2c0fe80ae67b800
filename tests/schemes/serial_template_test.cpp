#include <random>

#include "schemes/serial/stored_format.h"
#include "settings/readers.h"
#include "support/catch.h"
#include "support/process.h"

namespace leafd::test {
namespace {

using serial::WideNumber;

Result<serial::Formats> formats_from(const std::vector<std::string>& fields) {
  std::vector<std::string> objects;
  objects.reserve(fields.size());
  for (const std::string& own : fields)
    objects.push_back(fmt::format(R"({{"name": "{}", {}}})", objects.size(), own));
  serial::Options options;
  TRY(readers::serial_formats("[" + joined(objects) + "]", options));
  return options.formats;
}

serial::Format format_from(const std::string& fields) {
  return must(formats_from({fields})).at("0");
}

std::int64_t number_on(const serial::Format& format, std::int64_t day, std::int64_t counter) {
  return WideNumber{format.period_of_day(day), counter, format.shows_date() ? day : 0}.serial();
}

std::string text_on(const serial::Format& format, const std::string& date, std::int64_t counter) {
  return format.to_text(number_on(format, must(serial::parse_day(date)), counter), "MH");
}

// Its few characters and values make equal texts as likely as they can be.
class Inventor {
 public:
  explicit Inventor(std::uint32_t seed) : random_(seed) {}

  std::string format() {
    Args pieces{pick<std::string>({"{n:1}", "{n:2}"})};
    if (pick({true, false})) pieces.emplace_back("{series}");
    for (int more = pick({0, 1, 2, 3, 4}); more > 0; --more) {
      pieces.push_back(pick<std::string>(
          {"{yyyy}", "{yy}", "{mm}", "{dd}", "{end_yy}", "{end_yyyy}", "1", "-", "A", "/"}));
    }
    std::ranges::shuffle(pieces, random_);
    return fmt::format(R"("template": "{}", "period": {})", joined(pieces, ""),
                       pick<std::string>({R"("day")", R"("month")", R"("year")", R"("never")",
                                          R"("year", "year_starts": "01-11")"}));
  }

 private:
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  std::mt19937 random_;
};

// Returns how many texts stand for two different serials.
int count_equal_texts(const serial::Formats& formats) {
  using Serial = std::tuple<std::string, std::string, std::int64_t, std::int64_t>;
  std::unordered_map<std::string, Serial> seen;
  int equal = 0;
  for (const auto& [name, format] : formats) {
    for (const std::string& series :
         format.has_series() ? Args{"1", "11", "A", "A1", "1-", "1-1", "-"} : Args{""}) {
      const IdWriter write = format.writer(series);
      for (const char* date :
           {"1911-01-01", "2011-01-01", "2011-01-11", "2011-11-01", "2012-01-01", "2111-01-01"}) {
        const std::int64_t day = must(serial::parse_day(date));
        if (!format.check_date(day, day)) continue;
        const std::int64_t first = number_on(format, day, 0);
        for (const std::int64_t counter : {1, 11, 111, 1111, 20111}) {
          std::string text;
          write(first + counter * WideNumber::per_count, text);
          const Serial serial{name, series, format.period_of_day(day), counter};
          equal += seen.try_emplace(text, serial).first->second == serial ? 0 : 1;
        }
      }
    }
  }
  return equal;
}

}  // namespace

TEST_CASE("a format fits one counter only if a prefix and a width can give its texts") {
  for (const char* fields :
       {R"("period": "year", "template": "R{yyyy}{n:4}")",
        R"("period": "year", "template": "R{yyyy}{n:4}", "year_starts": "04-01")",
        R"("period": "never", "template": "R{n:4}")"}) {
    CAPTURE(fields);
    CHECK(format_from(fields).fits_one_counter());
  }
  for (const char* fields : {R"("period": "year", "template": "{mm}/{yyyy}{n:4}")",
                             R"("period": "year", "template": "{series}/{yyyy}{n:4}")",
                             R"("period": "year", "template": "R{yyyy}-{n:4}")",
                             R"("period": "never", "template": "R{yyyy}-{n:4}")"}) {
    CAPTURE(fields);
    CHECK_FALSE(format_from(fields).fits_one_counter());
  }
}

TEST_CASE("a template writes a fiscal year, a series and a counter that grows") {
  const serial::Format format = format_from(
      R"("period": "year", "year_starts": "04-01", "template": "{series}/{yy}-{end_yy}/{n:5}")");
  CHECK(text_on(format, "2027-03-31", 1) == "MH/26-27/00001");
  CHECK(text_on(format, "2027-04-01", 123'456) == "MH/27-28/123456");
  CHECK(text_on(format_from(R"("template": "{{{yyyy}}}{mm}{dd}-{n:1}")"), "2028-02-29", 7) ==
        "{2028}0229-7");
  CHECK(text_on(format_from(R"("template": "{yyyy}-{end_yyyy}/{n:1}")"), "2027-12-31", 7) ==
        "2027-2027/7");

  const serial::Format running =
      format_from(R"("period": "never", "template": "{yyyy}.{mm}.{n:2}")");
  CHECK(text_on(running, "2027-03-31", 7) == "2027.03.07");
  const std::int64_t today = must(serial::parse_day("2027-05-01"));
  CHECK(WideNumber::of(must(running.parse("2027.03.107", "", today))).counter == 107);
  CHECK(format.parse("MH/26-27/00412", "MH", today) == WideNumber{2026, 412}.serial());
  for (const char* text :
       {"KA/26-27/00412", "MH/26-28/00412", "MH/28-29/00412", "MH/26-27/412", ""})
    CHECK_FALSE(format.parse(text, "MH", today));
}

TEST_CASE("the stored forms of a format and of its numbers do not change") {
  const serial::Format format = format_from(
      R"("keyed": true, "year_starts": "04-01", "backdate_days": 45, "start": 7,
         "time_zone": "Asia/Kolkata", "template": "{series} {yy}={n:5}")");
  CHECK(fingerprint_of(format) ==
        R"(store=db period=year month=4 day=1 keyed=true template="{series} {yy}={n:5}")");
  CHECK(adjustments_of(format) ==
        "start=7 backdate_days=45 allow_overlap=false utc_offset=0 time_zone=Asia/Kolkata");
  CHECK((serial::parse_stored_format(fingerprint_of(format), adjustments_of(format)) == format));
  CHECK(WideNumber{2026, 412, 20'908}.serial() == 1'202'600'000'041'220'908);
}

TEST_CASE("a template that could give one text twice is refused") {
  const auto [fields, cause] = GENERATE(table<std::string, std::string>(
      {{R"("template": "{series}{n:5}")", "run into the counter"},
       {R"("template": "{n:5}0{yy}{series}")", "run into the counter"},
       {R"("template": "{series}/{n:5}", "period": "year")", "leaves out its period"},
       {R"("template": "{mm}/{n:5}")", "leaves out its period"},
       {R"("template": "{yyyy}{dd}/{n:5}")", "leaves out its period"},
       {R"("template": "{yyyy}")", "needs a counter"},
       {R"("template": "{n:2}-{n:2}")", "only once"},
       {R"("template": "{year}{n:2}")", "its fields are"},
       {R"("template": "{n:2")", "not matched"},
       {R"("template": "{n:2}", "prefix": "A")", "either template"},
       {R"("template": "{n:2}", "store": "redis")", "need \"store\": \"db\""},
       {R"("backdate_days": 3)", "a day or longer"},
       {R"("period": "year", "year_starts": "02-29")", "such as 04-01"},
       {R"("period": "month", "year_starts": "04-01")", "need the period year"}}));
  const Result<serial::Formats> read = formats_from({fields});
  REQUIRE_FALSE(read);
  CHECK_THAT(read.error().detail, has(cause));
}

TEST_CASE("no two serials of accepted formats have the same text") {
  int accepted = 0;
  int pairs = 0;
  for (std::uint32_t seed = 0; seed < 5000; ++seed) {
    Inventor inventor(seed);
    const Args fields{inventor.format(), inventor.format()};
    Result<serial::Formats> formats = formats_from(fields);
    pairs += formats ? 1 : 0;
    if (!formats) formats = formats_from({fields[0]});
    if (!formats) continue;
    ++accepted;
    if (count_equal_texts(*formats) > 0)
      FAIL(fmt::format("seed {}: {}", seed, joined(fields, " and ")));
  }
  CHECK(accepted > 500);
  CHECK(pairs > 100);
}

}  // namespace leafd::test
