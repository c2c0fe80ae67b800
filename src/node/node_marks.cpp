#include "node/node_marks.h"

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace leafd {

std::string to_marks_page(const NodeMarks& marks) {
  nlohmann::json stores = nlohmann::json::object();
  for (const auto& [store, table] : marks) {
    nlohmann::json& tags = stores[store] = nlohmann::json::object();
    for (const auto& [tag, mark] : table) {
      tags[tag] = {{"max_id", std::to_string(mark.max_id)},
                   {"stamp_renewal", mark.renewal},
                   {"clock_floor", mark.is_floored}};
    }
  }
  return nlohmann::json{{"stores", stores}}.dump() + '\n';
}

std::optional<NodeMarks> from_marks_page(std::string_view page) {
  NodeMarks marks;
  try {
    const nlohmann::json reply = nlohmann::json::parse(page);
    for (const auto& [store, tags] : reply.at("stores").items()) {
      MarkTable& table = marks[store];
      for (const auto& [tag, mark] : tags.items()) {
        const auto max_id = parse_integer(mark.at("max_id").get<std::string>());
        if (!max_id) return std::nullopt;
        table[tag] = {.max_id = *max_id,
                      .renewal = mark.at("stamp_renewal"),
                      .is_floored = mark.at("clock_floor")};
      }
    }
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
  return marks;
}

std::vector<std::filesystem::path> mark_files_in(const std::filesystem::path& state_dir) {
  std::vector<std::filesystem::path> files;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(state_dir, unreadable)) {
    const std::filesystem::path& path = entry.path();
    if (path.filename().string().starts_with("marks-") && !path.has_extension())
      files.push_back(path);
  }
  return files;
}

Result<MarkTable> choose_marks(NodeMarks marks, std::string_view node_name,
                               const CounterLocation& store, bool may_guess) {
  const auto own =
      may_guess && marks.size() == 1 ? marks.begin() : marks.find(file_name(store.scope));
  if (own != marks.end()) return std::move(own->second);
  return bad_setting(fmt::format("{} has no marks for {}; check it, or leave it out",
                                 in_quotes(node_name), store.description));
}

Result<MarkTable> read_state_dir(const std::filesystem::path& state_dir,
                                 const CounterLocation& store, bool may_guess) {
  const std::vector<std::filesystem::path> files = mark_files_in(state_dir);
  NodeMarks marks;
  for (const std::filesystem::path& path : files) {
    // Another store's file is left unread, so that any damage to it does not matter.
    if (files.size() > 1 && path.filename() != file_name(store.scope)) continue;
    MarkFile file = TRY(read_marks(path));
    marks[path.filename()] = std::move(file.marks);
  }
  return choose_marks(std::move(marks), state_dir.string(), store, may_guess);
}

Result<MarkTable> read_own_marks(const std::filesystem::path& state_dir,
                                 const CounterLocation& store) {
  MarkFile file = TRY(read_marks(state_dir / file_name(store.scope)));
  return std::move(file.marks);
}

}  // namespace leafd
