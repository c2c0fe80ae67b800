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

// Returns whether there is a record, and fails if it is not the coder's fingerprint.
Result<bool> match(const Coder& coder, const std::optional<std::string>& recorded,
                   std::string_view where = "the database") {
  const std::string& own = coder.permutation.fingerprint();
  if (!recorded || *recorded == own) return recorded.has_value();
  return Error(
      ErrorCode::layout_mismatch,
      "the codes of tag {} have another key or format: {} has the fingerprint ({}), and this "
      "node ({}). Give all nodes the same code.formats and key files, or use a new tag with "
      "another prefix or length",
      in_quotes(coder.format.tag), where, *recorded, own);
}

}  // namespace

Result<bool> Fingerprints::was_confirmed(const Coder& coder) const {
  const std::string recorded = state_->get("codes", coder.format.tag);
  return recorded.empty() ? false : match(coder, recorded, "the state directory");
}

Result<bool> Fingerprints::compare(const Coder& coder) {
  Status reached;
  bool is_everywhere = true;
  // A ticket server that is down must not hide a mismatch on the next one.
  for (const std::unique_ptr<FingerprintStore>& store : stores_) {
    const Result<std::optional<std::string>> recorded = store->read(coder.format.tag);
    if (!recorded) reached = recorded.error();
    if (recorded && !TRY(match(coder, *recorded))) is_everywhere = false;
  }
  TRY(reached);
  return is_everywhere;
}

Status Fingerprints::record(const Coder& coder) {
  const std::string& tag = coder.format.tag;
  // The stores may have lost what this node has recorded.
  const bool is_remembered = TRY(was_confirmed(coder));
  if (!TRY(compare(coder))) {
    // A node with another key may be doing the same. Both go in the same order, and the one that
    // loses at the first store leaves the others alone.
    for (const std::unique_ptr<FingerprintStore>& store : stores_) {
      TRY(store->add(tag, coder.permutation.fingerprint()));
      const std::optional<std::string> recorded = TRY(store->read(tag));
      if (!TRY(match(coder, recorded)))
        return Error{ErrorCode::store_unavailable, "a fingerprint was not stored"};
    }
  }
  if (!is_remembered) {
    state_->set("codes", tag, coder.permutation.fingerprint());
    TRY(state_->save());
  }
  remember_name(coder);
  return {};
}

Status Fingerprints::check_name(const Coder& coder) const {
  const std::string& own_tag = coder.format.tag;
  const std::string look = look_of(coder.format);
  for (const auto& [tag, former] : state_->entries(part_of(coder.name))) {
    if (tag == own_tag || !(look.starts_with(former) || former.starts_with(look))) continue;
    return Error{ErrorCode::layout_mismatch,
                 "code {} has had tag {}, whose codes tag {} could repeat; give the new codes "
                 "another total length, or another prefix such that neither starts with the other",
                 in_quotes(coder.name), in_quotes(tag), in_quotes(own_tag)};
  }
  return {};
}

void Fingerprints::remember_name(const Coder& coder) {
  if (state_->get(part_of(coder.name), coder.format.tag) == look_of(coder.format)) return;
  state_->set(part_of(coder.name), coder.format.tag, look_of(coder.format));
  std::ignore = state_->save();
}

}  // namespace leafd::code
