#include "node/review.h"

#include "base/text.h"
#include "schemes/serial/serial_check.h"

namespace leafd {
namespace {

using guard::Kind;

Result<guard::Reading> read_settled(guard::RecordStore& records) {
  return when_settled([&]() -> Result<guard::Reading> {
    guard::Reading reading = TRY(records.read());
    if (reading.server.is_settling) return guard::still_settling();
    return reading;
  });
}

void add_marks(const guard::Knowledge& node, guard::Knowledge& merged) {
  for (const Kind kind : {Kind::tag, Kind::serial}) {
    for (const auto& [name, mark] : node.of(kind)) {
      guard::Mark& highest = merged.of(kind).try_emplace(name, mark).first->second;
      const guard::Mark other = highest;
      if (std::pair(mark.generation, mark.highest) > std::pair(other.generation, other.highest))
        highest = mark;
      highest.stopped_for = std::max(mark.stopped_for, other.stopped_for);
      highest.is_floored = mark.is_floored || other.is_floored;
    }
  }
}

Status read_counters(OpenStore& store, Review& review) {
  if (store.records) {
    review.tags.stamps = TRY(store.records->read_stamps(Kind::tag));
    // The store may have serials for which the command was given no format.
    std::vector<std::string> names = store.guarded.serials;
    const guard::Stamps stamps = TRY(store.records->read_stamps(Kind::serial));
    for (const auto& [name, stamp] : stamps) names.push_back(name);
    review.serials = TRY(guard::survey_serials(*store.records, names));
  }
  review.has_tags = store.tags != nullptr;
  if (!store.tags) return {};
  TagReading reading = TRY(store.tags->list());
  review.rows = std::move(reading.rows);
  std::erase_if(review.rows, [](const TagRow& row) { return !utf8_length(row.name); });
  std::ranges::sort(review.rows, {}, &TagRow::name);
  review.view = reading.view;
  for (TagRow& row : review.rows) apply_id_limit(row, review.options);
  review.tags.counters = to_counters(review.rows);
  return {};
}

bool is_behind(const Review& review, const guard::Knowledge& node) {
  return review.tags.is_behind(node.of(Kind::tag)) ||
         review.serials.is_behind(node.of(Kind::serial));
}

// What a node remembers of other hosts counts only if it is about the same store.
guard::Memory memory_of(const guard::Knowledge& node, const guard::Reading& store) {
  const bool is_same_store = store.origin && store.origin->store == node.memory.store;
  return node.memory.is_foreign && !is_same_store ? guard::Memory() : node.memory;
}

}  // namespace

Result<guard::Knowledge> read_own_knowledge(const Settings& settings, const GuardedBackend& store) {
  return guard::Marks::open(TRY(settings.stores.open_state()), store.scope())->knowledge();
}

guard::Mark Review::mark(Kind kind, const std::string& name) const {
  const auto found = known.of(kind).find(name);
  return found == known.of(kind).end() ? guard::Mark() : found->second;
}

TagCheck Review::check(const TagRow& row, const guard::Standing& standing) const {
  return check_tag(row, mark(Kind::tag, row.name), options, standing, view, unix_us());
}

guard::Standing Review::standing() const {
  guard::Standing standing{.origin = origin(), .now_ms = store.server.now_ms};
  standing.has_stamps = store.origin.has_value();
  if (!standing.origin.open) return standing;
  guard::Reading later = store;
  later.server.now_ms += guard::witness_age_ms;
  if (const auto closure = guard::close_break(later, evidence, has_tags)) {
    standing.origin = closure->origin;
  } else {
    standing.access = guard::refusal_during_break(later, evidence);
  }
  return standing;
}

Result<Review> review_store(OpenStore& store, const std::vector<guard::Knowledge>& nodes,
                            bool assumes_loss) {
  Review review{store.settings.segment};
  for (const guard::Knowledge& node : nodes) add_marks(node, review.known);
  if (store.records) {
    const Result<guard::Reading> reading = read_settled(*store.records);
    // A missing table of counters is explained by its own store.
    if (!reading && store.tags) TRY(store.tags->list());
    review.store = TRY(reading);
  }
  TRY(read_counters(store, review));
  if (!store.records) return review;

  guard::Memory latest;
  std::optional<guard::Cause> cause = guard::find_break(review.store, latest, true);
  for (const guard::Knowledge& node : nodes) {
    const guard::Memory memory = memory_of(node, review.store);
    // The causes that nodes find differ only in this.
    if (const auto own = guard::find_break(review.store, memory, true);
        own && (!cause || own->is_behind))
      cause = own;
    if (memory.last.epoch > latest.last.epoch) latest = memory;
  }
  const bool is_open = review.origin().open.has_value();
  if (!cause && !is_open && is_behind(review, review.known)) cause = {.is_behind = true};
  if (!cause && !is_open && assumes_loss) cause = {.is_reloaded = true};

  const auto random = static_cast<std::int64_t>(secure_random() >> 2) + 1;
  review.is_recorded = !cause && review.store.origin;
  if (cause) review.store.origin = guard::open_break(review.store, latest, *cause, random);
  if (!review.store.origin) review.store.origin = guard::renewed_origin(review.store, random);
  if (!review.origin().open) return review;

  const auto report_of = [&](const guard::Knowledge& node) {
    return guard::Report{.epoch = review.origin().epoch,
                         .memory = memory_of(node, review.store),
                         .knows_more = is_behind(review, node),
                         .knows_serials = !node.of(Kind::serial).empty()};
  };
  review.evidence = guard::weigh_evidence(review.store, mapped(nodes, report_of));
  return review;
}

Result<guard::Origin> record_origin(OpenStore& store) {
  const guard::Knowledge own = TRY(read_own_knowledge(store.settings, store.guarded));
  for (int attempts = 0; attempts < 4; ++attempts) {
    const Review review = TRY(review_store(store, {own}));
    if (review.is_recorded) return review.origin();
    TRY(store.records->write_origin(review.origin()));
  }
  return guard::store_has_changed();
}

std::vector<StoppedCounter> stopped_under_tag(const Settings& settings, const std::string& tag,
                                              const std::string& remedy) {
  std::vector<StoppedCounter> stopped;
  for (const auto& [name, format] : settings.codes.get()) {
    if (format.tag == tag) stopped.push_back({"code", name, remedy});
  }
  return stopped.empty() ? std::vector<StoppedCounter>{{"segment", tag, remedy}} : stopped;
}

std::vector<StoppedCounter> stopped_counters(const Review& review, const Settings& settings) {
  const guard::Standing standing = review.standing();
  std::vector<StoppedCounter> stopped;
  for (const TagRow& row : review.rows) {
    const Status access = review.check(row, standing).access;
    if (!access.failed_with(ErrorCode::store_behind)) continue;
    std::ranges::copy(stopped_under_tag(settings, row.name, access.error().detail),
                      std::back_inserter(stopped));
  }
  const bool is_open = review.origin().open.has_value();
  const bool are_all_stopped =
      is_open && !review.evidence.is_plain_restart && !review.evidence.are_serials_known;
  for (const auto& [name, counter] : review.serials.counters) {
    const guard::Stamp stamp = review.serials.stamp_of(name);
    if (stamp.is_stopped() || counter < stamp.highest ||
        (are_all_stopped && stamp.settled_for < standing.origin.epoch)) {
      stopped.push_back(
          {"serial", name,
           fmt::format("the database may have lost commits. Find the highest serial "
                       "in your own records, and run `{}`",
                       serial::resume_command(name, settings.serial.format_of(name)))});
    }
  }
  return stopped;
}

}  // namespace leafd
