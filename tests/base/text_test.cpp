#include "base/text.h"

#include "base/url.h"
#include "support/catch.h"

namespace leafd::test {

TEST_CASE("only plain decimal text is an integer") {
  CHECK(parse_integer("9223372036854775807") == int64_max);
  CHECK(parse_integer("-3") == -3);
  CHECK_FALSE(parse_integer(GENERATE("", "+1", " 1", "1e3", "0x1", "9223372036854775808")));
}

TEST_CASE("percent-decoding keeps a plus, and refuses a broken escape") {
  std::string decoded = "old";
  CHECK(percent_decode("a%2Fb+%e8%AE%A2", decoded));
  CHECK(decoded == "a/b+订");
  CHECK_FALSE(percent_decode(GENERATE("%", "a%2", "%zz", "%-1", "%1g"), decoded));
}

TEST_CASE("length is counted in characters of well-formed UTF-8") {
  CHECK(utf8_length("a订😀") == 3);
  CHECK_FALSE(utf8_length(GENERATE("\xff", "\xe8\xae", "\xc0\xaf", "\xed\xa0\x80")));
}

TEST_CASE("quoted text cannot start a new line") {
  CHECK(in_quotes("a\"\nb") == R"("a\"\nb")");
}

TEST_CASE("an address survives printing and parsing") {
  const std::string text = GENERATE("127.0.0.1:80", "[::1]:0", "db.example:65535");
  CHECK(to_string(must(parse_host_port(text))) == text);
}

TEST_CASE("a malformed address is refused") {
  CHECK_FALSE(parse_host_port(GENERATE("", "host", ":80", "host:", "host:65536", "::1:80")));
}

}  // namespace leafd::test
