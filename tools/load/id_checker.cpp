#include "load/id_checker.h"

#include <algorithm>

#include "base/text.h"

namespace leafd::load {
namespace {

bool looks_like_uuid(std::string_view text) {
  return text.size() == 36 && std::ranges::count(text, '-') == 4 &&
         text.find_first_not_of("0123456789abcdefABCDEF-") == text.npos;
}

bool has_form(Expectation::Form form, std::string_view text, std::optional<std::int64_t> number) {
  using Form = Expectation::Form;
  if (form == Form::uuid) return looks_like_uuid(text);
  // Leaf reports some failures as negative numbers.
  if (number) return *number >= 0 || form == Form::text;
  // A proxy may answer 200 with a page or with JSON.
  constexpr std::size_t longest_text = 256;
  return form != Form::number && !text.empty() && text.size() <= longest_text &&
         !text.starts_with('<') && !text.starts_with('{') &&
         std::ranges::none_of(text, [](unsigned char c) { return std::iscntrl(c) != 0; });
}

}  // namespace

bool IdChecker::check(const Expectation& expected, std::string_view tag, std::string_view lines,
                      LastIds& last_ids) {
  Counter& counter = counters_[expected.counter];
  std::int64_t count = 0;
  for (; !lines.empty(); ++count) {
    const auto [id, rest] = cut(lines, '\n');
    lines = rest;
    const std::optional<std::int64_t> number = parse_integer(id);
    if (!has_form(expected.form, id, number)) return false;
    ++results_.ids;

    if (expected.should_rise && (number || looks_like_uuid(id))) {
      std::string& last = last_ids[&counter.seen];
      if (id.size() == last.size() ? id <= last : id.size() < last.size()) ++results_.out_of_order;
      last = id;
    }
    // The serials 007 and 7 differ, although their numbers are equal.
    const bool is_number = number && (expected.form == Expectation::Form::number || id[0] > '0');
    const bool is_new = is_number ? counter.seen.insert(static_cast<std::uint64_t>(*number))
                                  : counter.seen.insert(id);
    if (expected.key && is_retry(counter, *expected.key, id, tag)) continue;
    if (!is_new && ++results_.duplicates == 1) {
      results_.warnings.push_back(
          fmt::format("The first duplicate was {}, from {}.", id, in_quotes(tag)));
    }
  }
  return count == expected.count;
}

// Returns whether the key had a serial already, and notes a fault if that was another one.
bool IdChecker::is_retry(Counter& counter, const std::string& key, std::string_view serial,
                         std::string_view tag) {
  const auto [first, is_new] = counter.serial_by_key.try_emplace(key, serial);
  if (first->second != serial && ++results_.changed_serials == 1) {
    results_.warnings.push_back(fmt::format("The key {} got {} and then {}, from {}.",
                                            in_quotes(key), first->second, serial, in_quotes(tag)));
  }
  return !is_new;
}

}  // namespace leafd::load
