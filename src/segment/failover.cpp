#include "segment/failover.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <mutex>

namespace leafd {
namespace {

// What the stores of all threads know about the members. Thread-safe.
class Health {
 public:
  explicit Health(std::size_t members) : members_(members) {}

  std::size_t preferred() const {
    const std::lock_guard lock(mutex_);
    return preferred_;
  }

  bool is_up(std::size_t member) const {
    const std::lock_guard lock(mutex_);
    return static_cast<bool>(members_[member].status);
  }

  void note(std::size_t member, const Status& status) {
    const std::lock_guard lock(mutex_);
    const Status before = std::exchange(members_[member].status, status);
    if (before && !status) spdlog::warn("lost a ticket server: {}", status.error().detail);
    if (!before && status) spdlog::info("ticket server {} is back", member + 1);
    if (status && !members_[preferred_].status) preferred_ = member;
  }

  // A member that is down keeps the tags that it had, which would otherwise pass for deleted.
  void note_tags(std::size_t member, std::vector<TagRow> tags) {
    const std::lock_guard lock(mutex_);
    members_[member].tags = std::move(tags);
  }

  std::vector<TagRow> all_tags() const {
    const std::lock_guard lock(mutex_);
    std::vector<TagRow> all;
    for (const Member& member : members_)
      all.insert(all.end(), member.tags.begin(), member.tags.end());
    return all;
  }

  bool had_tag(std::size_t member, const std::string& tag) const {
    const std::lock_guard lock(mutex_);
    const std::vector<TagRow>& tags = members_[member].tags;
    return std::any_of(tags.begin(), tags.end(),
                       [&](const TagRow& row) { return row.name == tag; });
  }

 private:
  struct Member {
    Status status;
    std::vector<TagRow> tags;
  };

  mutable std::mutex mutex_;
  std::vector<Member> members_;
  std::size_t preferred_ = 0;
};

template <typename T>
bool is_down(const Result<T>& answer) {
  return !answer && is_outage(answer.error());
}

bool is_miss(const Status& /*answer*/) {
  return false;
}
template <typename T>
bool is_miss(const Result<std::optional<T>>& answer) {
  return answer && !*answer;
}

class FailoverStore final : public RangeSource {
 public:
  FailoverStore(const std::vector<RangeSourceFactory>& members, std::shared_ptr<Health> health)
      : health_(std::move(health)) {
    for (const RangeSourceFactory& open : members) members_.push_back(open());
  }

  Status ping() override { return members_[health_->preferred()]->ping(); }

  // This is also what notices that a member is back.
  Result<std::vector<TagRow>> list() override {
    const bool is_first = !std::exchange(has_listed_, true);
    std::vector<Error> failures;
    for (std::size_t member = 0; member < members_.size(); ++member) {
      Result<std::vector<TagRow>> tags = members_[member]->list();
      if (is_first && tags.failed_with(ErrorCode::misconfigured)) return tags;
      health_->note(member, tags ? Status() : tags.error());
      tags ? health_->note_tags(member, std::move(*tags)) : failures.push_back(tags.error());
    }
    if (failures.size() == members_.size()) return failures.back();
    return health_->all_tags();
  }

  Result<std::optional<TagRow>> find(const std::string& tag) override {
    auto row = ask(tag, [&](RangeSource& store) { return store.find(tag); });
    if (!row || !*row || !(*row)->options.strict_order.value_or(false)) return row;
    return Error{ErrorCode::bad_tag_row,
                 "IDs of several ticket servers have no order; clear the tag's strict_order"};
  }

  Status create(const std::string& tag, std::int64_t step) override {
    return ask(tag, [&](RangeSource& store) { return store.create(tag, step); });
  }

  Result<std::optional<Range>> reserve(const std::string& tag, std::int64_t count) override {
    return ask(tag, [&](RangeSource& store) { return store.reserve(tag, count); });
  }

 private:
  // Tries the members in turn, from the preferred one, until one has an answer. A tag is missing
  // only if no member that had it is down.
  template <typename Question>
  std::invoke_result_t<Question, RangeSource&> ask(const std::string& tag, Question question) {
    std::optional<std::invoke_result_t<Question, RangeSource&>> miss;
    std::optional<Error> outage;
    bool may_exist = false;
    const std::size_t first = health_->preferred();
    for (std::size_t i = 0; i < members_.size(); ++i) {
      const std::size_t member = (first + i) % members_.size();
      // Asking a member that is down could cost a timeout.
      if (miss && !health_->is_up(member) && !health_->had_tag(member, tag)) continue;
      auto answer = question(*members_[member]);
      health_->note(member, is_down(answer) ? answer.error() : Status());
      if (is_down(answer)) {
        outage = answer.error();
        may_exist = may_exist || health_->had_tag(member, tag);
      } else if (is_miss(answer)) {
        miss = std::move(answer);
      } else {
        return answer;
      }
    }
    if (miss && !may_exist) return std::move(*miss);
    return *outage;
  }

  std::shared_ptr<Health> health_;
  std::vector<std::shared_ptr<RangeSource>> members_;
  bool has_listed_ = false;
};

}  // namespace

RangeSourceFactory with_failover(const std::vector<RangeSourceFactory>& members) {
  if (members.size() == 1) return members.front();
  return [members, health = std::make_shared<Health>(members.size())] {
    return std::make_shared<FailoverStore>(members, health);
  };
}

}  // namespace leafd
