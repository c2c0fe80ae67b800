#include "app/witnesses.h"

#include "app/setting_values.h"
#include "http/client.h"

namespace leafd::app {
namespace {

Error no_marks(std::string_view witness, const StoreName& store) {
  return invalid(fmt::format("{} has no marks for {}; check it, or leave it out",
                             in_quotes(witness), store.description));
}

}  // namespace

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

Result<MarkTable> ask_node(const std::string& url, const Settings& settings, const StoreName& store,
                           bool may_guess) {
  const auto token = std::ranges::find_if(
      settings.tokens, [](const api::Token& known) { return !known.rights.tags; });
  const Result<http::Fetched> reply =
      http::fetch(url, "/api/marks", token == settings.tokens.end() ? "" : token->secret, 30s);
  if (!reply) return reply.error();
  if (reply->status == 401 || reply->status == 403) {
    return invalid(
        fmt::format("{} wants a token that is not limited to some tags; give this "
                    "command the node's auth.tokens",
                    in_quotes(url)));
  }
  std::optional<api::NodeMarks> marks = api::from_marks_page(reply->body);
  if (reply->status != 200 || !marks) {
    return Error{ErrorCode::store_unavailable,
                 fmt::format("{} answered {} and gave no marks; if it is an older leafd, name its "
                             "state directory with --marks",
                             in_quotes(url), reply->status)};
  }
  const auto own =
      may_guess && marks->size() == 1 ? marks->begin() : marks->find(file_name(store.scope));
  if (own == marks->end()) return no_marks(url, store);
  return std::move(own->second);
}

Result<MarkTable> read_state_dir(const std::filesystem::path& state_dir, const StoreName& store,
                                 bool may_guess) {
  const std::vector<std::filesystem::path> files = mark_files_in(state_dir);
  const auto own = may_guess && files.size() == 1
                       ? files.begin()
                       : std::ranges::find(files, state_dir / file_name(store.scope));
  if (own == files.end()) return no_marks(state_dir.string(), store);
  Result<MarkFile> file = read_marks(*own);
  if (!file) return file.error();
  return std::move(file->marks);
}

Result<MarkTable> read_own_marks(const Settings& settings, const StoreName& store) {
  Result<MarkFile> file =
      read_marks(std::filesystem::path(settings.state_dir) / file_name(store.scope));
  if (!file) return file.error();
  return std::move(file->marks);
}

}  // namespace leafd::app
