#include "segment/failover.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>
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

  // Each member counts its own losses, but the cache has one buffer for all. So a row must carry
  // the losses of the others too, or its range would pass for one from before a loss.
  void add_losses_of_others(std::size_t member, TagRow& row) {
    const std::lock_guard lock(mutex_);
    if (row.losses > 0) {
      std::int64_t& losses = members_[member].losses[row.name];
      losses = std::max(losses, row.losses);
    }
    for (std::size_t other = 0; other < members_.size(); ++other) {
      const auto found = members_[other].losses.find(row.name);
      if (other != member && found != members_[other].losses.end()) row.losses += found->second;
    }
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
    std::map<std::string, std::int64_t> losses;
  };

  mutable std::mutex mutex_;
  std::vector<Member> members_;
  std::size_t preferred_ = 0;
};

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
      if (!tags) {
        failures.push_back(tags.error());
        continue;
      }
      for (TagRow& row : *tags) health_->add_losses_of_others(member, row);
      health_->note_tags(member, std::move(*tags));
    }
    if (failures.size() == members_.size()) return failures.back();
    return health_->all_tags();
  }

  std::vector<Result<Grant>> refill(std::span<const Refill> refills) override {
    // A tag is created only after no member turned out to have it.
    std::vector<Refill> lookups(refills.begin(), refills.end());
    for (Refill& lookup : lookups) lookup.may_create = false;
    std::vector<Result<Grant>> outcomes = ask_in_turn(lookups);
    for (std::size_t i = 0; i < refills.size(); ++i) {
      if (refills[i].may_create && outcomes[i].failed_with(ErrorCode::unknown_tag))
        outcomes[i] = ask_in_turn(refills.subspan(i, 1)).front();
      if (outcomes[i] && outcomes[i]->row.options.strict_order.value_or(false)) {
        outcomes[i] =
            Error{ErrorCode::bad_tag_row,
                  "IDs of several ticket servers have no order; clear the tag's strict_order"};
      }
    }
    return outcomes;
  }

 private:
  // How far the search for one tag has got.
  struct Search {
    std::optional<Result<Grant>> answer;
    std::optional<Error> miss;
    Error outage{ErrorCode::store_unavailable, ""};
    bool may_exist = false;  // On a member that is down.
  };

  // Tries the members in turn, from the preferred one, until each tag has an answer. A tag is
  // missing only if no member that had it is down.
  std::vector<Result<Grant>> ask_in_turn(std::span<const Refill> refills) {
    std::vector<Search> searches(refills.size());
    const std::size_t first = health_->preferred();
    for (std::size_t i = 0; i < members_.size(); ++i)
      ask((first + i) % members_.size(), refills, searches);

    std::vector<Result<Grant>> outcomes;
    outcomes.reserve(searches.size());
    for (const auto& [answer, miss, outage, may_exist] : searches)
      outcomes.push_back(answer.value_or(miss && !may_exist ? *miss : outage));
    return outcomes;
  }

  void ask(std::size_t member, std::span<const Refill> refills, std::vector<Search>& searches) {
    std::vector<Refill> asked;
    std::vector<Search*> waiting;
    for (std::size_t i = 0; i < refills.size(); ++i) {
      // Asking a member that is down could cost a timeout.
      const bool is_in_vain =
          searches[i].miss && !health_->is_up(member) && !health_->had_tag(member, refills[i].tag);
      if (searches[i].answer || is_in_vain) continue;
      asked.push_back(refills[i]);
      waiting.push_back(&searches[i]);
    }
    if (asked.empty()) return;

    Status health;
    std::vector<Result<Grant>> answers = members_[member]->refill(asked);
    for (std::size_t i = 0; i < asked.size(); ++i) {
      Search& search = *waiting[i];
      if (answers[i].failed_with(ErrorCode::unknown_tag)) {
        search.miss = answers[i].error();
      } else if (!answers[i] && is_outage(answers[i].error())) {
        health = search.outage = answers[i].error();
        search.may_exist = search.may_exist || health_->had_tag(member, asked[i].tag);
      } else {
        if (answers[i]) health_->add_losses_of_others(member, answers[i]->row);
        search.answer = std::move(answers[i]);
      }
    }
    health_->note(member, health);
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
