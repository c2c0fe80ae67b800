#include "guard/marks.h"

#include <algorithm>

#include "base/text.h"
#include "base/url.h"
#include "guard/encoding.h"

namespace leafd::guard {
namespace {

// A mark is stored as its fields, in this order. The last four are usually 0, and are then left
// out, so that the text needs no memory of its own.
std::string to_text(const Mark& mark) {
  if (mark == Mark()) return "";
  std::string text = fmt::format("{} {}", mark.highest, mark.step);
  if (mark == Mark{.highest = mark.highest, .step = mark.step}) return text;
  return fmt::format("{} {} {} {:d} {:d}", text, mark.generation, mark.stopped_for, mark.is_floored,
                     mark.is_foreign);
}

Mark to_mark(std::string_view text) {
  const auto next = [&text] {
    const auto [field, rest] = cut(text, ' ');
    text = rest;
    return parse_integer(field).value_or(0);
  };
  const std::int64_t highest = next();
  const auto step = static_cast<std::int32_t>(next());
  return {highest, next(), next(), step, next() != 0, next() != 0};
}

}  // namespace

std::string MarkScope::name() const {
  // A checksum, because the names may be long, or hold spaces.
  return fmt::format("marks-{}-{}", identity.at(0), to_hex_checksum(joined(identity, "\n")));
}

Marks::Marks(StatePointer state, const std::string& scope)
    : state_(std::move(state)), node_(scope) {
  if (const Result<Memory> stored = decode_memory(state_->get(node_, "memory"))) memory_ = *stored;
}

std::unique_ptr<Marks> Marks::open(const StatePointer& state, const MarkScope& scope) {
  auto marks = std::make_unique<Marks>(state, scope.name());
  if (std::ranges::find_first_of(scope.hosts, marks->hosts()) == scope.hosts.end()) {
    marks->change_memory([](Memory& memory) { memory.is_foreign = true; });
    for (const Kind kind : {Kind::tag, Kind::serial})
      marks->change_all(kind, [](Mark& mark) { mark.is_foreign = true; });
  }
  marks->set_hosts(scope.hosts);
  return marks;
}

std::vector<std::string> Marks::scopes_in(const StateFile& state) {
  std::vector<std::string> scopes = state.parts();
  std::erase_if(scopes, [](const std::string& part) {
    return !part.starts_with("marks-") || part.find('/') != part.npos;
  });
  return scopes;
}

Mark Marks::get(Kind kind, const std::string& name) const {
  return to_mark(state_->get(part_of(kind), name));
}

MarkTable Marks::all(Kind kind) const {
  MarkTable marks;
  for (const std::string& name : names(kind)) marks[name] = get(kind, name);
  return marks;
}

Memory Marks::memory() const {
  const std::lock_guard lock(mutex_);
  return memory_;
}

std::vector<std::string> Marks::hosts() const {
  const std::string text = state_->get(node_, "hosts");
  std::vector<std::string> hosts;
  for (const std::string_view host : split(text, ' ')) percent_decode(host, hosts.emplace_back());
  return hosts;
}

void Marks::set_hosts(const std::vector<std::string>& hosts) {
  std::string text;
  for (const std::string& host : hosts) text += percent_encode(host) + ' ';
  state_->set(node_, "hosts", text);
}

void Marks::change(Kind kind, const std::string& name, const std::function<void(Mark&)>& edit) {
  state_->change(part_of(kind), name, [&](std::string_view text) {
    Mark mark = to_mark(text);
    edit(mark);
    return to_text(mark);
  });
}

void Marks::change_all(Kind kind, const std::function<void(Mark&)>& edit) {
  for (const std::string& name : names(kind)) change(kind, name, edit);
}

void Marks::change_memory(const std::function<void(Memory&)>& edit) {
  const std::lock_guard lock(mutex_);
  const Memory before = memory_;
  edit(memory_);
  if (memory_ != before) state_->set(node_, "memory", encode(memory_));
}

}  // namespace leafd::guard
