#include "base/state_map.h"

#include "base/text.h"
#include "base/url.h"

namespace leafd {

Result<StateMap> StateMap::open(const std::filesystem::path& path, std::string_view header,
                                std::string_view remedy) {
  StateMap map;
  map.path_ = path;
  map.header_ = header;
  const journal::Records records = TRY(journal::read_after_header(path, header, 0, remedy));
  for (const std::string& record : records) {
    const auto [encoded, text] = cut(record, ' ');
    std::string name;
    if (!percent_decode(encoded, name)) return journal::unusable(path, "it is damaged", remedy);
    map.entries_[name] = text;
  }
  return map;
}

std::optional<std::string> StateMap::get(const std::string& name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

Status StateMap::set(const std::string& name, const std::string& text) {
  constexpr int appends_between_rewrites = 10'000;
  const auto to_record = [](const auto& entry) {
    return percent_encode(entry.first) + ' ' + entry.second;
  };
  const auto entry = entries_.insert_or_assign(name, text).first;
  if (appends_left_ > 0 && journal::append(path_, {to_record(*entry)})) {
    --appends_left_;
    return {};
  }
  journal::Records records{header_};
  std::ranges::transform(entries_, std::back_inserter(records), to_record);
  Status replaced = journal::replace(path_, records);
  appends_left_ = replaced ? appends_between_rewrites : 0;
  return replaced;
}

}  // namespace leafd
