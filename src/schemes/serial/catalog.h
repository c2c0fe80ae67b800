#pragma once

#include "base/health.h"
#include "base/text.h"
#include "schemes/serial/usage.h"

namespace leafd::serial {

// The names that a node knows. They come from its settings, and from the database. Thread-safe.
class Catalog {
 public:
  enum class Source {
    settings,
    database,
    state,  // The node has served the name from the database, which has not yet given its format.
  };

  // It outlasts a change of the name's format.
  struct Standing {
    explicit Standing(const std::string& name)
        : access(fmt::format("serial {} is refused", in_quotes(name)),
                 fmt::format("serial {} is served again", in_quotes(name)), spdlog::level::err) {}

    Health access;  // Fails if the name was refused when it was last verified.
    Usage usage;
  };

  struct Entry {
    FormatPointer format;
    Source source = Source::settings;
    std::shared_ptr<Standing> standing{};
  };
  using Entries = std::map<std::string, Entry, std::less<>>;

  explicit Catalog(const Format& usual) : usual_(std::make_shared<Format>(usual)) {}

  FormatPointer format_of(std::string_view name) const {
    return find(name).value_or(Entry{usual_}).format;
  }

  std::optional<Entry> find(std::string_view name) const {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(name);
    return found == entries_.end() ? std::nullopt : std::optional(found->second);
  }

  bool is_empty() const {
    const std::lock_guard lock(mutex_);
    return entries_.empty();
  }

  Entries all() const {
    const std::lock_guard lock(mutex_);
    return entries_;
  }

  Entry set(const std::string& name, const Format& format, Source source) {
    const std::lock_guard lock(mutex_);
    Entry& entry = entries_[name];
    if (!entry.standing) entry.standing = std::make_shared<Standing>(name);
    return entry = {std::make_shared<Format>(format), source, entry.standing};
  }

  void remove(const std::string& name) {
    const std::lock_guard lock(mutex_);
    entries_.erase(name);
  }

 private:
  const FormatPointer usual_;
  mutable std::mutex mutex_;
  Entries entries_;
};

}  // namespace leafd::serial
