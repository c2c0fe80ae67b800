#include "schemes/serial/marks.h"

#include "base/text.h"

namespace leafd::serial {

Result<Marks> Marks::open(const std::filesystem::path& state_dir, std::string_view database) {
  Marks marks;
  marks.file_ = TRY(StateMap::open(state_dir / "serials", "leafd serials 1",
                                   "delete it if the database has lost no serials"));
  marks.database_ = fmt::format("{:08x}", checksum(database));
  marks.file_health_ =
      std::make_unique<Health>("a restart would forget which serials were issued",
                               "the state file for serials is written again", spdlog::level::err);
  return marks;
}

std::vector<std::string> Marks::names() const {
  std::vector<std::string> names;
  for (const auto& [name, text] : file_.entries()) names.push_back(name);
  return names;
}

// An entry is the serial, the database and the format, with spaces between them.
std::optional<Mark> Marks::get(const std::string& name) const {
  const std::optional<std::string> text = file_.get(name);
  if (!text) return std::nullopt;
  const auto [serial, rest] = cut(*text, ' ');
  const auto [database, format] = cut(rest, ' ');
  return Mark{std::string(format), parse_integer(serial).value_or(0), database != database_};
}

void Marks::write(const std::string& name, const Mark& mark) {
  file_health_->update(
      file_.set(name, fmt::format("{} {} {}", mark.serial, database_, mark.format)));
}

void Marks::set_format(const std::string& name, const std::string& format) {
  if (get(name).value_or(Mark()).format != format) write(name, {format});
}

void Marks::raise(const std::string& name, std::int64_t serial) {
  const Mark mark = get(name).value_or(Mark());
  if (serial > mark.serial) write(name, {mark.format, serial});
}

}  // namespace leafd::serial
