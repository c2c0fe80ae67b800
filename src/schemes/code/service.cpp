#include "schemes/code/service.h"

#include "base/text.h"
#include "base/url.h"

namespace leafd::code {
namespace {

constexpr std::string_view remedy_for_shortage =
    "unless the tag has a lower id_limit of its own, move to a longer format on a new tag";

Error used_up(const Format& format) {
  return {ErrorCode::exhausted, "the codes of tag {} are used up; {}", in_quotes(format.tag),
          remedy_for_shortage};
}

}  // namespace

Service::Coder::Coder(const std::string& name, Format own_format, std::string_view key)
    : format(std::move(own_format)),
      permutation(format, key),
      health(fmt::format("cannot confirm the key of code {}", in_quotes(name)),
             fmt::format("the key of code {} is confirmed", in_quotes(name))) {}

Status Service::start(const Formats& formats) {
  for (const auto& [name, format] : formats) {
    const std::string key = TRY(read_key(format));
    coders_.try_emplace(name, name, format, key);
  }
  Status outage;
  for (auto& [name, coder] : coders_) {
    const Result<bool> known =
        fingerprints_.was_confirmed(coder.format.tag, coder.permutation.fingerprint());
    if (!known) return bad_setting(known.error().detail);
    coder.is_bound = *known;
    // A store that is down should delay the start by one timeout, and not by one for each format.
    const Status confirmed = outage ? confirm(coder) : outage;
    if (confirmed.failed_with(ErrorCode::layout_mismatch) || confirmed.needs_operator())
      return bad_setting(confirmed.error().detail);
    coder.health.update(outage = confirmed);
  }
  confirmer_.run_by(Clock::now() + (outage ? refresh_ : backoff_.next_delay()));
  return {};
}

Status Service::confirm(Coder& coder) {
  const Result<bool> is_recorded =
      fingerprints_.compare(coder.format.tag, coder.permutation.fingerprint());
  if (is_recorded.failed_with(ErrorCode::layout_mismatch)) coder.is_bound = false;
  TRY(is_recorded.status());
  if (*is_recorded == coder.is_bound) {
    coder.was_missing = false;
    return {};
  }
  // A record that has vanished is put back only at the second look. A dump may be loading, and
  // would fail if its own row were there already.
  coder.was_missing = coder.is_bound && !coder.was_missing;
  return coder.was_missing ? Status() : bind(coder);
}

Status Service::bind(Coder& coder) {
  Status recorded = fingerprints_.record(coder.format.tag, coder.permutation.fingerprint());
  if (recorded || recorded.failed_with(ErrorCode::layout_mismatch))
    coder.is_bound = static_cast<bool>(recorded);
  return recorded;
}

Time Service::confirm_all() {
  bool is_waiting = false;
  for (auto& [name, coder] : coders_) {
    const Status confirmed = confirm(coder);
    coder.health.update(confirmed);
    is_waiting = is_waiting || (!confirmed && is_outage(confirmed.error()));
  }
  if (!is_waiting) backoff_.reset();
  return Clock::now() + (is_waiting ? backoff_.next_delay() : refresh_);
}

Status Service::check_key(std::string_view name) const {
  const auto found = coders_.find(name);
  if (found != coders_.end()) return found->second.access();
  return Error{ErrorCode::unknown_tag, "there is no code {}; add it to code.formats",
               in_quotes(name)};
}

SchemeStatus Service::status() const {
  Status health;
  for (const auto& [name, coder] : coders_) {
    if ((health = coder.access())) break;
  }
  return {true, issued_, health ? segments_.status().health : health};
}

std::vector<std::string> Service::counter_names() const {
  return mapped(coders_, [](const auto& entry) { return entry.first; });
}

std::optional<CounterStatus> Service::counter(std::string_view name) const {
  const auto found = coders_.find(name);
  if (found == coders_.end()) return {};
  const Coder& coder = found->second;
  CounterStatus status = segments_.counter(coder.format.tag).value_or(CounterStatus());
  if (status.access.failed_with(ErrorCode::exhausted)) status.access = used_up(coder.format);
  if (const Status access = coder.access(); !access) status.access = access;
  if (status.supply) status.supply->remedy = remedy_for_shortage;
  return status;
}

std::optional<Ids> Service::try_draw(std::string_view name, std::int64_t count) {
  const auto found = coders_.find(name);
  if (found == coders_.end() || !found->second.is_bound) return {};
  std::optional<Ids> ids = segments_.try_draw(found->second.format.tag, count);
  if (ids) issued_ += count;
  return ids;
}

void Service::draw(const Draw& request, const Completion<Ids>& done) {
  if (const Status known = check_key(request.key); !known) return done(known.error());
  Coder& coder = coders_.find(request.key)->second;
  const auto hand_out = [this, count = request.count, done](const Ids& ids) {
    issued_ += count;
    done(ids);
  };
  segments_.draw({coder.format.tag, request.count}, [=, this, &coder](Result<Ids> ids) {
    if (ids.failed_with(ErrorCode::exhausted)) return done(used_up(coder.format));
    if (!ids) return done(std::move(ids));
    if (coder.is_bound) return hand_out(*ids);
    // The format binds only now, so that a mistake in it can be corrected until the first code.
    worker_.post_at(Clock::now(), [=, this, &coder] {
      if (!coder.is_bound && coder.health.status()) coder.health.update(bind(coder));
      if (!coder.is_bound) confirmer_.run_by(Clock::now() + backoff_.next_delay());
      coder.is_bound ? hand_out(*ids) : done(coder.health.status().error());
    });
  });
}

KeepTime Service::keep_time(std::string_view name) {
  return segments_.keep_time(coders_.find(name)->second.format.tag);
}

IdWriter Service::writer_for(std::string_view name) {
  // IDs start at 1, and the numbers of a domain at 0.
  return [coder = &coders_.find(name)->second](std::int64_t id, std::string& reply) {
    coder->format.append(coder->permutation.forward(id - 1), reply);
  };
}

Result<Command> Service::parse_command(std::string_view /*verb*/, const std::string& name,
                                       std::string_view query) {
  TRY(check_key(name));
  Coder& coder = coders_.at(name);
  const std::string typed = text_parameter(query, "code").value_or("");
  if (typed.empty()) return bad_request("the query needs code, percent-encoded");
  const Number id = coder.permutation.backward(TRY(coder.format.read(typed))) + 1;
  if (id > static_cast<Number>(coder.format.highest_id()))
    return bad_request("the code is mistyped or invented: no ID has it");

  const Receipt receipt{fmt::format(R"({{"id":"{}"}})", static_cast<std::int64_t>(id))};
  // Another node may have bound another key since the last comparison.
  const auto compare_first = [this, &coder, receipt](const Completion<Receipt>& done) {
    if (!coder.is_bound && coder.health.status()) coder.health.update(confirm(coder));
    const Status access = coder.access();
    done(access ? Result(receipt) : access.error());
  };
  return Command([=, this, &coder](const Completion<Receipt>& done) {
    coder.is_bound ? done(receipt) : worker_.post_at(Clock::now(), [=] { compare_first(done); });
    return [] {};
  });
}

}  // namespace leafd::code
