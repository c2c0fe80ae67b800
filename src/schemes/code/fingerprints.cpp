#include "schemes/code/fingerprints.h"

#include "base/text.h"

namespace leafd::code {
namespace {

// This part of the state file has the look of the name's codes, for each tag that it has had.
std::string part_of(const std::string& name) {
  return "codes/" + to_hex(name);
}

// The whole length, and then the prefix. Two formats may give the same code if the look of one
// starts with that of the other. The alphabet is left out, because base32 has the digits too.
std::string look_of(const Format& format) {
  return fmt::format("{}:{}", format.prefix.size() + format.length + (format.has_check ? 1 : 0),
                     to_hex(format.prefix));
}

Error other_fingerprint(const std::string& tag, const std::string& own, const std::string& recorded,
                        std::string_view where) {
  return {ErrorCode::layout_mismatch,
          "the codes of tag {} have another key or format: {} has the fingerprint ({}), and this "
          "node ({}). Give all nodes the same code.formats and key files, or use a new tag with "
          "another prefix or length",
          in_quotes(tag),
          where,
          recorded,
          own};
}

}  // namespace

Result<bool> Fingerprints::was_confirmed(const std::string& tag,
                                         const std::string& fingerprint) const {
  const std::string recorded = state_->get("codes", tag);
  if (recorded.empty() || recorded == fingerprint) return !recorded.empty();
  return other_fingerprint(tag, fingerprint, recorded, "the state directory");
}

Result<bool> Fingerprints::compare(const std::string& tag, const std::string& fingerprint) {
  Status reached;
  bool is_everywhere = true;
  // A ticket server that is down must not hide a mismatch on the next one.
  for (const std::unique_ptr<FingerprintStore>& store : stores_) {
    const Result<std::optional<std::string>> answer = store->read(tag);
    if (!answer) {
      reached = answer.error();
    } else if (const std::optional<std::string>& recorded = *answer; !recorded) {
      is_everywhere = false;
    } else if (*recorded != fingerprint) {
      return other_fingerprint(tag, fingerprint, *recorded, "the database");
    }
  }
  TRY(reached);
  return is_everywhere;
}

Status Fingerprints::record(const std::string& tag, const std::string& fingerprint) {
  TRY(was_confirmed(tag, fingerprint));  // The stores may have lost what this node has recorded.
  if (!TRY(compare(tag, fingerprint))) {
    // A node with another key may be doing the same. Both go in the same order, and the one that
    // loses at the first store leaves the others alone.
    for (const std::unique_ptr<FingerprintStore>& store : stores_) {
      TRY(store->add(tag, fingerprint));
      const std::optional<std::string> recorded = TRY(store->read(tag));
      if (!recorded) return Error{ErrorCode::store_unavailable, "a fingerprint was not stored"};
      if (*recorded != fingerprint)
        return other_fingerprint(tag, fingerprint, *recorded, "the database");
    }
  }
  if (!state_->get("codes", tag).empty()) return {};
  state_->set("codes", tag, fingerprint);
  return state_->save();
}

Status Fingerprints::check_name(const std::string& name, const Format& format) const {
  const std::string look = look_of(format);
  for (const auto& [tag, former] : state_->entries(part_of(name))) {
    if (tag == format.tag || !(look.starts_with(former) || former.starts_with(look))) continue;
    return Error{ErrorCode::layout_mismatch,
                 "code {} has had tag {}, whose codes tag {} could repeat; give the new codes "
                 "another total length, or another prefix such that neither starts with the other",
                 in_quotes(name), in_quotes(tag), in_quotes(format.tag)};
  }
  return {};
}

void Fingerprints::remember_name(const std::string& name, const Format& format) {
  if (state_->get(part_of(name), format.tag) == look_of(format)) return;
  state_->set(part_of(name), format.tag, look_of(format));
  std::ignore = state_->save();
}

}  // namespace leafd::code
