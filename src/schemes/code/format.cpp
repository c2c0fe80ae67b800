#include "schemes/code/format.h"

#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <span>

#include "base/range.h"
#include "base/text.h"

namespace leafd::code {
namespace {

// Crockford's base 32, of which the first ten are the digits.
constexpr std::string_view all_characters = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

// The quasigroup of Damm's check digit: the next check value, by the present one and a digit.
constexpr std::array<std::string_view, 10> damm_table{
    "0317598642", "7092154863", "4206871359", "1750983426", "6123045978",
    "3674209581", "5869720134", "8945362017", "9438617205", "2581436790"};

unsigned radix_of(Alphabet alphabet) {
  return alphabet == Alphabet::digits ? 10 : 32;
}

// Returns the value of the check character, by Damm's method. Any one wrong character changes it,
// and so does any swap of neighbours. With the check character itself at the end, the result is 0.
unsigned check_value(std::span<const unsigned> values, Alphabet alphabet) {
  constexpr unsigned polynomial = 0b100101;  // x^5 + x^2 + 1, which defines the field of 32.
  unsigned check = 0;
  for (const unsigned value : values) {
    if (alphabet == Alphabet::digits) {
      check = damm_table.at(check).at(value) - '0';
    } else {
      const unsigned doubled = (check ^ value) << 1;
      check = doubled < 32 ? doubled : doubled ^ polynomial;
    }
  }
  return check;
}

// Spaces, dashes and invisible marks, of all the kinds that word processors and mail programs put
// into a text.
bool is_separator(char32_t c) {
  constexpr std::u32string_view others = U" -\u00a0\u00ad\u2043\u2212\u3000\ufe58\ufe63\ufeff";
  const auto is_in = [c](char32_t first, char32_t last) { return c >= first && c <= last; };
  return is_in('\t', '\r') || is_in(0x2000, 0x2015) || is_in(0x2028, 0x202f) ||
         is_in(0x205f, 0x2069) || others.find(c) != others.npos;
}

}  // namespace

std::string normalise(std::string_view typed, Alphabet alphabet) {
  using boost::locale::conv::utf_to_utf;
  std::u32string text;
  for (char32_t c : utf_to_utf<char32_t>(std::string(typed))) {
    if (c >= U'！' && c <= U'～') c = c - U'！' + '!';  // The full-width forms of ASCII.
    if (c >= 'a' && c <= 'z') c = c - 'a' + 'A';
    if (alphabet == Alphabet::base32 && c == 'O') c = '0';
    if (alphabet == Alphabet::base32 && (c == 'I' || c == 'L')) c = '1';
    if (!is_separator(c)) text += c;
  }
  return utf_to_utf<char>(text);
}

std::map<std::string, std::int64_t> id_limits_of(const Formats& formats) {
  std::map<std::string, std::int64_t> limits;
  for (const auto& [name, format] : formats) limits[format.tag] = format.highest_id();
  return limits;
}

std::string_view Format::alphabet_name() const {
  return alphabet == Alphabet::digits ? "digits" : "base32";
}

Number Format::domain() const {
  Number domain = 1;
  for (int i = 0; i < length; ++i) domain *= radix_of(alphabet);
  return domain;
}

std::int64_t Format::highest_id() const {
  return static_cast<std::int64_t>(std::min<Number>(domain(), int64_max));
}

void Format::append(Number number, std::string& text) const {
  std::array<unsigned, longest_code> room{};
  const std::span<unsigned> values = std::span(room).first(length);
  for (auto value = values.rbegin(); value != values.rend(); ++value) {
    // Dividing 128 bits is quick only by a constant.
    const Number rest = alphabet == Alphabet::digits ? number / 10 : number / 32;
    *value = static_cast<unsigned>(number - rest * radix_of(alphabet));
    number = rest;
  }
  text += prefix;
  for (const unsigned value : values) text += all_characters[value];
  if (has_check) text += all_characters[check_value(values, alphabet)];
}

Result<Number> Format::read(std::string_view typed) const {
  if (!utf8_length(typed)) return bad_request("the code is not UTF-8");
  const std::string text = normalise(typed, alphabet);
  const std::string start = normalise(prefix, alphabet);
  if (!text.starts_with(start)) return bad_request("the code must start with " + in_quotes(prefix));

  std::vector<unsigned> values;
  for (const char c : text.substr(start.size())) {
    const std::size_t value = all_characters.substr(0, radix_of(alphabet)).find(c);
    if (value == std::string_view::npos)
      return bad_request("the code has a character that is not in its alphabet");
    values.push_back(static_cast<unsigned>(value));
  }
  if (const int expected = length + (has_check ? 1 : 0); std::ssize(values) != expected) {
    return bad_request("the code must have {} characters{}, and has {}", expected,
                       start.empty() ? "" : " after its prefix", values.size());
  }
  if (has_check && check_value(values, alphabet) != 0)
    return bad_request("the code is mistyped: its check character does not match");

  Number number = 0;
  for (const unsigned value : std::span(values).first(length))
    number = number * radix_of(alphabet) + value;
  return number;
}

}  // namespace leafd::code
