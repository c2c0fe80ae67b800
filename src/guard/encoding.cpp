#include "guard/encoding.h"

#include <nlohmann/json.hpp>

#include "base/text.h"

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& text, const std::optional<T>& value) {
    text = value ? json(*value) : json();
  }
  static void from_json(const json& text, std::optional<T>& value) {
    value = text.is_null() ? std::nullopt : std::optional(text.get<T>());
  }
};

namespace leafd::guard {

// These names are stored. Changing one needs a new records_version.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Presence, node, sequence, epoch, at_ms, interval_ms, is_stopped,
                                   address)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Memory, last, store, seen_ms, peers, is_foreign, server)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, epoch, memory, has_run_since, knows_more, knows_serials)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Heartbeat, presence, version, has_serials, report)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cause, is_other_server, is_other_member, is_restart, is_touched,
                                   is_reloaded, is_behind)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Break, opened_ms, previous_epoch, cause, nodes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Skip, epoch, adds_gap, unseen_ms, least, is_optional,
                                   is_failover)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Instance, started_ms, copies)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Origin, revision, store, server, members, epoch, open, skip,
                                   lost_until_ms, serials_lost_ms, serials_reported_for,
                                   new_tag_gaps, new_tag_skip)

// A mark as /api/marks shows it.
void to_json(nlohmann::json& fields, const Mark& mark) {
  fields = {{"max_id", std::to_string(mark.highest)},
            {"generation", mark.generation},
            {"stopped_for", mark.stopped_for},
            {"step", mark.step},
            {"clock_floor", mark.is_floored}};
}

void from_json(const nlohmann::json& fields, Mark& mark) {
  const auto highest = parse_integer(fields.at("max_id").get<std::string>());
  if (!highest) throw std::invalid_argument("max_id");
  mark = {*highest, fields.at("generation"), fields.at("stopped_for"), fields.at("step"),
          fields.at("clock_floor")};
}

namespace {

using nlohmann::json;

std::string to_text(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

template <typename Record>
std::string encode_record(const Record& record) {
  json fields = record;
  fields["format_version"] = records_version;
  return to_text(fields);
}

template <typename Record>
Result<Record> decode_record(std::string_view text, std::string_view what) {
  try {
    const json fields = json::parse(text);
    if (fields.at("format_version") == records_version) return fields.get<Record>();
    return Error{ErrorCode::unknown_format, "a newer leafd wrote {}; upgrade this one", what};
  } catch (const json::exception&) {
    return Error{ErrorCode::unknown_format,
                 "{} is damaged; delete it, which counts as a loss of commits", what};
  }
}

}  // namespace

std::string encode(const Origin& origin) {
  return encode_record(origin);
}
std::string encode(const Heartbeat& heartbeat) {
  return encode_record(heartbeat);
}
std::string encode(const Memory& memory) {
  return encode_record(memory);
}

Result<Origin> decode_origin(std::string_view text) {
  return decode_record<Origin>(text, "the store's record of its origin");
}
Result<Heartbeat> decode_heartbeat(std::string_view text) {
  return decode_record<Heartbeat>(text, "the store's record of a node");
}
Result<Memory> decode_memory(std::string_view text) {
  return decode_record<Memory>(text, "the node's record of its store");
}

std::string to_marks_page(const KnowledgeByStore& stores) {
  json page{{"nodes", json::object()}, {"stores", json::object()}, {"serials", json::object()}};
  for (const auto& [store, knowledge] : stores) {
    page["nodes"][store] = knowledge.memory;
    page["stores"][store] = knowledge.of(Kind::tag);
    page["serials"][store] = knowledge.of(Kind::serial);
  }
  return to_text(page) + '\n';
}

std::optional<KnowledgeByStore> from_marks_page(std::string_view page) {
  KnowledgeByStore stores;
  try {
    const json reply = json::parse(page);
    for (const auto& [store, memory] : reply.at("nodes").items()) {
      memory.get_to(stores[store].memory);
      reply.at("stores").at(store).get_to(stores[store].of(Kind::tag));
      reply.at("serials").at(store).get_to(stores[store].of(Kind::serial));
    }
  } catch (const std::exception&) {
    return std::nullopt;
  }
  return stores;
}

}  // namespace leafd::guard
