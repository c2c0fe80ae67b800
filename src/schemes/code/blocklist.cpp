#include "schemes/code/blocklist.h"

#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/text.h"

namespace leafd::code {

Blocklist::Blocklist(std::string lines) {
  std::ranges::replace(lines, '\r', '\n');
  std::set<std::string> words;
  for (const std::string_view line : split(lines, '\n')) {
    std::string word = normalise(cut(line, '#').first, Alphabet::base32);
    std::ranges::replace(word, 'U', 'V');
    if (!word.empty()) words.insert(std::move(word));
  }
  for (const std::string& word : words) {
    if (words_.empty() || !word.starts_with(words_.back())) words_.push_back(word);
  }
}

bool Blocklist::blocks(const Format& format, Number number) const {
  thread_local std::string code;  // Reused, so that a batch does not allocate for each code.
  code.clear();
  format.append(number, code);
  for (std::size_t at = format.prefix.size(); at < code.size(); ++at) {
    // No word starts with another, so only the last one that sorts no later can start the rest.
    const std::string_view rest = std::string_view(code).substr(at);
    const auto later = std::upper_bound(words_.begin(), words_.end(), rest);
    if (later != words_.begin() && rest.starts_with(*std::prev(later))) return true;
  }
  return false;
}

Result<BlocklistPointer> read_blocklist(const Format& format, const Permutation& permutation) {
  constexpr std::size_t largest_list_kib = 4096;
  constexpr int sample_size = 2000;
  if (format.blocklist_file.empty()) return {};
  const Result<std::string> lines = read_file(format.blocklist_file, largest_list_kib);
  if (!lines) return bad_setting("a blocklist_file of code.formats: " + lines.error().detail);
  // UTF-16 without a byte order mark could pass for UTF-8, but for its zero bytes.
  if (!utf8_length(*lines) || lines->find('\0') != std::string::npos) {
    return bad_setting("the blocklist {} is not UTF-8; save it in that encoding",
                       in_quotes(format.blocklist_file));
  }
  const auto list = std::make_shared<const Blocklist>(*lines);
  int blocked = 0;
  for (int i = 0; i < sample_size; ++i) blocked += list->blocks(format, permutation.forward(i));
  if (blocked <= sample_size / 2) return list;
  return bad_setting(
      "the blocklist {} would block more than half of the codes of tag {} ({} of a sample of {}); "
      "remove its shortest words",
      in_quotes(format.blocklist_file), in_quotes(format.tag), blocked, sample_size);
}

}  // namespace leafd::code
