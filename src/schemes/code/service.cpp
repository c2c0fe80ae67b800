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

Error unknown_code(std::string_view name) {
  return {ErrorCode::unknown_tag, "there is no code {}; add it to code.formats", in_quotes(name)};
}

}  // namespace

// A request whose IDs are being gathered. One thread at a time works on it.
struct Service::Order {
  // Keeps those of the IDs that have a code which is not blocked.
  Status add(const Ids& drawn) {
    const BlocklistPointer blocklist = coder.blocklist.get();
    for (const Range& range : drawn) {
      if (range.last() > coder.highest_id) return used_up(coder.format);
      bool is_in_run = false;
      for (std::int64_t i = 0; i < range.count; ++i) {
        const std::int64_t id = range.first + i * range.stride;
        const bool is_kept =
            id >= 1 && !(blocklist && blocklist->blocks(coder.format, coder.number_of(id)));
        if (is_kept && !is_in_run) ids.push_back({id, 0, range.stride});
        if (is_kept) ++ids.back().count;
        if (is_kept) --missing;
        is_in_run = is_kept;
      }
    }
    return {};
  }

  Coder& coder;
  const std::int64_t count;
  const Completion<Ids> done;
  std::int64_t missing = count;
  Ids ids{};
};

Result<Coder*> Service::coder_of(std::string_view name) const {
  if (Coder* const coder = coders_.find(name)) return coder;
  return coders_.names().empty() ? codes_off() : unknown_code(name);
}

Status Service::check_key(std::string_view name) const {
  return TRY(coder_of(name))->access();
}

SchemeStatus Service::status() const {
  const std::vector<std::string> names = coders_.names();
  Status health = codes_off();
  for (const std::string& name : names) {
    if ((health = coders_.at(name).access())) break;
  }
  return {!names.empty(), issued_, health ? segments_.status().health : health};
}

std::optional<CounterStatus> Service::counter(std::string_view name) const {
  const Coder* const coder = coders_.find(name);
  if (coder == nullptr) return {};
  CounterStatus status = segments_.counter(coder->format.tag).value_or(CounterStatus());
  if (status.access.failed_with(ErrorCode::exhausted)) status.access = used_up(coder->format);
  if (const Status access = coder->access(); !access) status.access = access;
  if (status.supply) status.supply->remedy = remedy_for_shortage;
  return status;
}

std::optional<Ids> Service::try_draw(std::string_view name, std::int64_t count) {
  const Coder* const coder = coders_.find(name);
  // With a blocklist the buffer may run out halfway, and only draw() can keep what it has by then.
  if (coder == nullptr || !coder->is_bound || coder->has_blocklist) return {};
  std::optional<Ids> ids = segments_.try_draw(coder->format.tag, count);
  if (!ids || !coder->takes_all_of(*ids)) return {};
  issued_ += count;
  return ids;
}

void Service::draw(const Draw& request, const Completion<Ids>& done) {
  const Result<Coder*> coder = coder_of(request.key);
  if (const Status access = coder ? (*coder)->access() : coder.error(); !access)
    return done(access.error());
  const auto order = std::make_shared<Order>(Order{**coder, request.count, done});
  order->coder.has_blocklist ? top_up(order) : wait_for_ids(order);
}

void Service::top_up(const OrderPointer& order) {
  while (order->missing > 0) {
    const std::optional<Ids> ids = segments_.try_draw(order->coder.format.tag, order->missing);
    if (!ids) return wait_for_ids(order);
    if (const Status added = order->add(*ids); !added) return order->done(added.error());
  }
  hand_out(order);
}

void Service::wait_for_ids(const OrderPointer& order) {
  segments_.draw({order->coder.format.tag, order->missing}, [this, order](Result<Ids> ids) {
    if (ids && order->ids.empty() && order->coder.takes_all_of(*ids)) {
      order->ids = std::move(*ids);
      return hand_out(order);
    }
    // This may run under the tag's lock, so the next draw must come from another thread. The one
    // that binds will not do, because it blocks in an outage, while the buffer may still have IDs.
    timer_.post_at(Clock::now(), [this, order, ids = std::move(ids)] {
      const Status added = ids ? order->add(*ids) : ids.status();
      if (added) return top_up(order);
      order->done(added.failed_with(ErrorCode::exhausted) ? used_up(order->coder.format)
                                                          : added.error());
    });
  });
}

// The format binds only now, so that a mistake in it can be corrected until the first code.
void Service::hand_out(const OrderPointer& order) {
  coders_.when_checked(order->coder, /*binds=*/true, [this, order](const Status& bound) {
    if (!bound) return order->done(bound.error());
    issued_ += order->count;
    order->done(std::move(order->ids));
  });
}

KeepTime Service::keep_time(std::string_view name) {
  return segments_.keep_time(coders_.at(name).format.tag);
}

IdWriter Service::writer_for(std::string_view name) {
  return [coder = &coders_.at(name)](std::int64_t id, std::string& reply) {
    coder->format.append(coder->number_of(id), reply);
  };
}

Result<Command> Service::parse_command(std::string_view /*verb*/, const std::string& name,
                                       std::string_view query) {
  Coder& coder = *TRY(coder_of(name));
  TRY(coder.access());
  const std::string typed = text_parameter(query, "code").value_or("");
  if (typed.empty()) return bad_request("the query needs code, percent-encoded");
  const Number id = coder.permutation.backward(TRY(coder.format.read(typed))) + 1;
  if (id > static_cast<Number>(coder.highest_id))
    return bad_request("the code is mistyped or invented: no ID has it");

  const Receipt receipt{fmt::format(R"({{"id":"{}"}})", static_cast<std::int64_t>(id))};
  return Command([this, &coder, receipt](const Completion<Receipt>& done) {
    // Another node may have bound another key since the last comparison.
    coders_.when_checked(coder, /*binds=*/false, [=](const Status& access) {
      done(access ? Result(receipt) : access.error());
    });
    return [] {};
  });
}

}  // namespace leafd::code
