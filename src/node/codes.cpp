// Opens, reloads and examines the scheme of codes.

#include "base/text.h"
#include "node/node.h"
#include "schemes/code/service.h"
#include "schemes/segment/segment_service.h"

namespace leafd {
namespace {

Result<code::Fingerprints> open_fingerprints(Node& node) {
  if (node.counter_backends().empty()) return code::codes_off();
  code::Fingerprints::Stores stores;
  for (const BackendPointer& backend : node.counter_backends())
    stores.push_back(TRY(backend->open_fingerprints()));
  return code::Fingerprints(std::move(stores), TRY(node.state()));
}

// Uses the last listing of the segment scheme. If the store was down then, the guard
// refuses such a tag later.
Status check_floor_fits(const code::Format& format, SegmentState& segments) {
  if (format.highest_id() > floor_time(unix_us())) return {};
  bool is_floored = std::ranges::any_of(segments.stores, [&](const auto& store) {
    return store->guard.marks().get(guard::Kind::tag, format.tag).is_floored;
  });
  if (const std::optional<TagStatus> tag = segments.cache().status_of(format.tag))
    is_floored = tag->row.options.clock_floor.value_or(is_floored);
  if (!is_floored) return {};
  return bad_setting(
      "tag {} has a clock floor, whose IDs do not fit the {} codes of its format; use 16 "
      "digits or 11 characters of base32, or a tag with no floor",
      in_quotes(format.tag), format.highest_id());
}

// Returns what there is to say about a format that is in order.
Result<std::string> examine_code(const std::string& name, const code::Format& format,
                                 code::Fingerprints& fingerprints, TagStore& tags) {
  const code::Coder coder(name, format, TRY(code::read_key(format)));
  TRY(code::read_blocklist(format, coder.permutation));
  TRY(fingerprints.was_confirmed(coder));
  TRY(fingerprints.check_name(coder));
  const bool is_recorded = TRY(fingerprints.compare(coder));
  if (!TRY(tags.find_one(format.tag))) return unknown_tag(format.tag);
  return std::string(is_recorded ? "its key and format are the recorded ones"
                                 : "its key and format will be recorded with its first code");
}

}  // namespace

OpenedScheme open_codes(Node& node) {
  const Settings& settings = node.settings();
  code::Fingerprints fingerprints = TRY(open_fingerprints(node));
  // It is opened without formats too, because a reload may bring some. Until then it has no thread
  // and no connection.
  auto service = std::make_unique<code::Service>(node.segments().cache(), node.timer(),
                                                 std::move(fingerprints), settings.segment.refresh);
  TRY(prepare_codes(node, service.get(), settings))();
  return OpenedScheme(std::move(service));
}

Result<Change> prepare_codes(Node& node, Scheme* scheme, const Settings& fresh) {
  const code::Formats formats = fresh.codes.get();
  auto* const service = dynamic_cast<code::Service*>(scheme);
  if (service == nullptr) {
    if (formats.empty()) return Change([] {});
    return bad_setting("code.formats needs a restart, because this node has no tags for codes");
  }
  std::set<std::string, std::less<>> tags;
  for (const auto& [name, format] : formats) {
    tags.insert(format.tag);
    // A floor that a running code's tag has been given is the guard's to refuse.
    const code::Coder* const running = service->coders().find(name);
    if (running == nullptr || running->format.tag != format.tag ||
        running->highest_id != format.highest_id())
      TRY(check_floor_fits(format, node.segments()));
  }
  const Change offer = TRY(service->coders().prepare(formats));
  return Change([&node, formats, tags, offer] {
    SegmentState& segments = node.segments();
    if (!tags.empty() || segments.tags_of_codes.get() != nullptr)
      segments.tags_of_codes.publish(tags);
    node.settings().codes.replace(formats);
    const auto& limits = node.settings().segment.id_limits;
    if (const auto fresh_limits = code::id_limits_of(formats); fresh_limits != limits.get()) {
      limits.replace(fresh_limits);
      dynamic_cast<SegmentService&>(segments.cache()).list_soon();
    }
    offer();
  });
}

Error kept_for_codes(std::string_view tag) {
  return {ErrorCode::forbidden, "tag {} is kept for codes; draw them at /api/code/get/<name>",
          in_quotes(tag)};
}

Checkups examine_codes(Node& node) {
  const code::Formats formats = node.settings().codes.get();
  if (formats.empty()) return code::codes_off();
  code::Fingerprints fingerprints = TRY(open_fingerprints(node));
  const std::shared_ptr<TagStore> tags = TRY(node.open_counter_stores()).front();
  Checkup checkup{"codes", {}};
  for (const auto& [name, format] : formats) {
    const Result<std::string> outcome = examine_code(name, format, fingerprints, *tags);
    const bool may_be_created =
        outcome.failed_with(ErrorCode::unknown_tag) && node.settings().segment.auto_create;
    Finding::Level level = outcome ? Finding::Level::ok : Finding::Level::failure;
    if (may_be_created) level = Finding::Level::warning;
    checkup.findings.push_back(
        {level, "code", in_quotes(name) + ": " + (outcome ? *outcome : outcome.error().detail)});
  }
  return std::vector{checkup};
}

}  // namespace leafd
