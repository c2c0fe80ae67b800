#include "schemes/serial/template.h"

#include <set>

#include "base/text.h"

namespace leafd::serial {
namespace {

using Field = Template::Field;

constexpr std::string_view decimal_digits = "0123456789";

// The fields that always have the same number of digits.
struct DateField {
  std::string_view name;
  Field field;
  std::size_t digits;
};
constexpr std::array<DateField, 7> date_fields{{{"yyyy", Field::yyyy, 4},
                                                {"yy", Field::yy, 2},
                                                {"mm", Field::mm, 2},
                                                {"dd", Field::dd, 2},
                                                {"end_yyyy", Field::end_yyyy, 4},
                                                {"end_yy", Field::end_yy, 2},
                                                {"hhmmss", Field::hhmmss, 6}}};

std::size_t digits_of(Field field) {
  return std::ranges::find(date_fields, field, &DateField::field)->digits;
}

std::int64_t value_of(Field field, const Template::Values& values) {
  const cctz::civil_second& time = values.time;
  if (field == Field::yyyy) return values.year;
  if (field == Field::yy) return values.year % 100;
  if (field == Field::end_yyyy) return values.end_year;
  if (field == Field::end_yy) return values.end_year % 100;
  if (field == Field::mm) return time.month();
  if (field == Field::dd) return time.day();
  return time.hour() * 10'000 + time.minute() * 100 + time.second();
}

}  // namespace

Result<Template> Template::parse(std::string_view source) {
  Template parsed;
  while (!source.empty()) {
    const bool is_doubled = source.starts_with("{{") || source.starts_with("}}");
    if (is_doubled || (source[0] != '{' && source[0] != '}')) {
      if (parsed.pieces_.empty() || parsed.pieces_.back().field != Field::literal)
        parsed.pieces_.push_back({Field::literal});
      parsed.pieces_.back().text += source[0];
      source.remove_prefix(is_doubled ? 2 : 1);
      continue;
    }
    const std::size_t end = source.find('}');
    if (source[0] == '}' || end == source.npos)
      return bad_setting("a brace is not matched; write one that belongs to the text twice");
    TRY(parsed.add_field(source.substr(1, end - 1)));
    source.remove_prefix(end + 1);
  }
  if (!parsed.has(Field::counter)) return bad_setting("it needs a counter, such as {n:5}");
  TRY(parsed.check_separation());
  return parsed;
}

Status Template::add_field(std::string_view name) {
  const auto* const date = std::ranges::find(date_fields, name, &DateField::name);
  if (date != date_fields.end()) {
    pieces_.push_back({date->field});
    return {};
  }
  const bool is_counter =
      name.size() == 3 && name.starts_with("n:") && name[2] >= '1' && name[2] <= '9';
  if (!is_counter && name != "series") {
    return bad_setting(
        "its fields are {series}, {yyyy}, {yy}, {mm}, {dd}, {end_yyyy}, {end_yy}, and {n:WIDTH} "
        "with a width from 1 to 9");
  }
  const Field field = is_counter ? Field::counter : Field::series;
  if (has(field)) return bad_setting("it may have the series and the counter only once each");
  if (is_counter) width_ = name[2] - '0';
  pieces_.push_back({field});
  return {};
}

// Only these two vary in length. Reading from the counter's far end, the first character that is no
// digit then shows how long the counter is, and so where every field stands.
Status Template::check_separation() const {
  bool is_between = false;
  for (const Piece& piece : pieces_) {
    if (piece.field == Field::series || piece.field == Field::counter) {
      if (std::exchange(is_between, true)) {
        return bad_setting(
            "the series could run into the counter; put a character that is no digit between them, "
            "such as /");
      }
    } else if (is_between && piece.text.find_first_not_of(decimal_digits) != piece.text.npos) {
      break;
    }
  }
  return {};
}

bool Template::has(Field field) const {
  return std::ranges::count(pieces_, field, &Piece::field) > 0;
}

void Template::append(const Values& values, std::string& text) const {
  const auto out = std::back_inserter(text);
  for (const auto& [field, literal] : pieces_) {
    if (field == Field::literal || field == Field::series) {
      text += field == Field::literal ? literal : values.series;
    } else if (field == Field::counter) {
      fmt::format_to(out, "{:0{}}", values.counter, width_);
    } else {
      fmt::format_to(out, "{:0{}}", value_of(field, values), digits_of(field));
    }
  }
}

std::optional<std::int64_t> Template::counter_in(std::string_view text,
                                                 std::string_view series) const {
  std::size_t others = 0;
  std::size_t start = 0;
  for (const auto& [field, literal] : pieces_) {
    if (field == Field::counter) {
      start = others;
    } else {
      others += field == Field::literal  ? literal.size()
                : field == Field::series ? series.size()
                                         : digits_of(field);
    }
  }
  return text.size() > others ? parse_integer(text.substr(start, text.size() - others))
                              : std::nullopt;
}

std::vector<Template::Place> Template::places(bool grows) const {
  std::vector<Place> all;
  for (const auto& [field, literal] : pieces_) {
    if (field == Field::literal) {
      for (const char& character : literal) all.push_back({{&character, 1}});
    } else if (field == Field::series) {
      all.insert(all.end(), {{series_characters}, {series_characters, true}});
    } else {
      all.insert(all.end(), field == Field::counter ? width_ : digits_of(field), {decimal_digits});
      if (field == Field::counter && grows) all.push_back({decimal_digits, true});
    }
  }
  return all;
}

// It reads one text with both templates at once, and sees whether both can reach their ends.
bool Template::may_overlap(const Template& first, bool first_grows, const Template& second,
                           bool second_grows) {
  const std::vector<Place> one = first.places(first_grows);
  const std::vector<Place> other = second.places(second_grows);
  // A pair of positions leads only to higher pairs, which the loop then visits in turn.
  std::set<std::pair<std::size_t, std::size_t>> reached{{0, 0}};
  for (const auto& [i, j] : reached) {
    if (i < one.size() && one[i].repeats) reached.emplace(i + 1, j);
    if (j < other.size() && other[j].repeats) reached.emplace(i, j + 1);
    if (i < one.size() && j < other.size() &&
        one[i].characters.find_first_of(other[j].characters) != std::string_view::npos)
      reached.emplace(one[i].repeats ? i : i + 1, other[j].repeats ? j : j + 1);
  }
  return reached.contains({one.size(), other.size()});
}

}  // namespace leafd::serial
