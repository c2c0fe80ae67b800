#pragma once

#include <set>

#include "base/text.h"
#include "schemes/code/format.h"
#include "schemes/scheme.h"

namespace leafd::code {

// The segment scheme as callers see it on a node that has codes. It refuses the tags of the codes,
// because one large batch of plain IDs could use up a domain.
class WithheldTags final : public Scheme {
 public:
  WithheldTags(std::unique_ptr<Scheme> segments, const Formats& formats)
      : segments_(std::move(segments)) {
    for (const auto& [name, format] : formats) tags_.insert(format.tag);
  }

  SchemeStatus status() const override { return segments_->status(); }
  std::vector<std::string> counter_names() const override {
    std::vector<std::string> names = segments_->counter_names();
    std::erase_if(names, [&](const std::string& tag) { return tags_.contains(tag); });
    return names;
  }
  std::optional<CounterStatus> counter(std::string_view tag) const override {
    return segments_->counter(tag);
  }
  void warm_up() override { segments_->warm_up(); }
  KeepTime keep_time(std::string_view tag) override { return segments_->keep_time(tag); }

  std::optional<Ids> try_draw(std::string_view tag, std::int64_t count) override {
    return tags_.contains(tag) ? std::nullopt : segments_->try_draw(tag, count);
  }
  void draw(const Draw& request, const Completion<Ids>& done) override {
    tags_.contains(request.key) ? done(refusal(request.key)) : segments_->draw(request, done);
  }
  Status check_key(std::string_view tag) const override {
    return tags_.contains(tag) ? refusal(tag) : segments_->check_key(tag);
  }

 private:
  static Error refusal(std::string_view tag) {
    return {ErrorCode::forbidden, "tag {} is kept for codes; draw them at /api/code/get/<name>",
            in_quotes(tag)};
  }

  const std::unique_ptr<Scheme> segments_;
  std::set<std::string, std::less<>> tags_;
};

}  // namespace leafd::code
