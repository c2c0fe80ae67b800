#include "api/monitor.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "api/refusal.h"
#include "api/status.h"
#include "api/tag_listing.h"
#include "base/text.h"
#include "embedded.h"
#include "guard/encoding.h"

namespace leafd::api {
namespace {

using Json = nlohmann::ordered_json;
using Cells = std::vector<std::string>;

template <const std::string_view& Text>
Result<std::string> render_file(const PageRequest& /*request*/) {
  return std::string(Text);
}

std::string update_time(const TagRow& row) {
  constexpr std::int64_t year_10000 = 253'402'300'800;
  if (row.updated < 0 || row.updated >= year_10000) return "";
  return to_iso_time(row.updated);
}

// IDs are strings, as in every reply.
Json to_json(const Range& range, std::int64_t left) {
  if (range.count == 0) return nullptr;
  return {{"first", std::to_string(range.first)},
          {"last", std::to_string(range.last())},
          {"count", range.count},
          {"left", left}};
}

Json problem_of(const Status& health, const PageRequest& request) {
  return health ? Json() : Json(censored(health.error(), request.token.rights).detail);
}

Json problem_of(const TagStatus& tag, const PageRequest& request) {
  if (tag.last_refill.failed_with(ErrorCode::exhausted) && tag.buffered > 0) {
    return fmt::format("only {} IDs are left, all in this node's buffer; {}", tag.buffered,
                       tag.row.options.id_limit ? "raise the tag's id_limit" : "move to a new tag");
  }
  return problem_of(tag.last_refill ? check_row(tag.row) : tag.last_refill, request);
}

Json or_null(std::optional<double> figure) {
  return figure ? Json(*figure) : Json();
}

// Numbers that may be above 2^53 are strings.
Json to_json(const std::optional<Supply>& supply) {
  if (!supply) return nullptr;
  return {{"left", std::to_string(supply->left)},
          {"total", std::to_string(supply->total)},
          {"seconds_left", or_null(supply->seconds_left)},
          {"is_low", supply->is_low()},
          {"remedy", supply->remedy}};
}

Json to_json(const TagStatus& tag, const Listing& listing, const PageRequest& request) {
  const std::string* const failure = listing.failure_of("segment", tag.row.name);
  const Node& node = request.node;
  const TagRow& row = tag.row;
  return {
      {"name", row.name},
      {"max_id", std::to_string(row.max_id)},
      {"step", row.step},
      {"update_time", row.updated < 0 ? Json() : Json(update_time(row))},
      {"strict_order", tag.is_strict},
      {"id_limit", row.options.id_limit ? Json(std::to_string(*row.options.id_limit)) : Json()},
      {"headroom", std::to_string(tag.headroom)},
      {"range_size", tag.range_size},
      {"active", to_json(tag.active, tag.active.count - tag.used)},
      {"standby", to_json(tag.standby, tag.standby.count)},
      {"buffered", tag.buffered},
      {"issued", tag.counts.issued},
      {"waits", tag.counts.waits},
      {"errors", tag.counts.errors},
      {"rate", std::llround(std::ceil(tag.rate))},
      {"exact_rate", tag.rate},
      {"in_use", tag.is_in_use},
      {"seconds_buffered", or_null(seconds_buffered(tag))},
      {"seconds_to_limit", or_null(tag.supply().seconds_left)},
      {"supply", to_json(limited_supply(row.name, tag, node.settings()))},
      {"failing", failure != nullptr},
      {"problem", failure != nullptr ? Json(*failure) : problem_of(tag, request)},
      {"advice", tag.advised_step > 0 ? Json(node.counter_backends().front()->how_to_set_step(
                                            row.name, tag.advised_step))
                                      : Json()},
  };
}

Json summary_of(const Listing& listing, const PageRequest& request) {
  const Summary& summary = listing.summary;
  const auto tag_of = [&](const Lowest& lowest) {
    const std::optional<TagStatus> tag = request.node.segments().cache().status_of(lowest.tag);
    return tag && lowest.figure ? to_json(*tag, listing, request) : Json();
  };
  return {{"rate", std::llround(std::ceil(summary.rate))},
          {"failing", summary.failing},
          {"with_problem", summary.with_problem},
          {"troubled", tag_of(summary.troubled)},
          {"busiest", tag_of(summary.busiest)},
          {"driest", tag_of(summary.driest)},
          {"scarcest", tag_of(summary.scarcest)},
          {"advised", tag_of(summary.advised)}};
}

Json used_schemes(const PageRequest& request) {
  Json schemes = Json::array();
  for (const SchemeEntry& entry : request.node.schemes()) {
    const auto [is_shown, issued, health, lease] = entry.scheme->status();
    if (!is_shown) continue;
    schemes.push_back({{"name", entry.kind.name},
                       {"issued", issued},
                       {"worker_id", lease && lease->worker ? Json(*lease->worker) : Json()},
                       {"problem", problem_of(health, request)}});
  }
  return schemes;
}

Json counters_of(const Listing& listing, const PageRequest& request) {
  return mapped(visible_counters(request), [&](const CounterRow& row) {
    const std::string* const failure = listing.failure_of(row.scheme, row.name);
    return Json{{"scheme", row.scheme},
                {"name", row.name},
                {"issued", row.status.issued},
                {"supply", to_json(row.status.supply)},
                {"problem", failure != nullptr ? Json(*failure) : Json()}};
  });
}

Result<std::string> render_tags(const PageRequest& request) {
  const Listing listing = TRY(list_tags(request));
  const Status store = request.node.segments().cache().totals().store;
  Json reply{{"store_problem", problem_of(store, request)},
             {"schemes", used_schemes(request)},
             {"counters", counters_of(listing, request)},
             {"summary", summary_of(listing, request)},
             {"total", listing.matches},
             {"tags", Json::array()}};
  for (const TagStatus& tag : listing.tags) reply["tags"].push_back(to_json(tag, listing, request));
  return reply.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Result<std::string> render_marks(const PageRequest& request) {
  // A partial list is refused, because `leafd recover` would assume that it is complete.
  if (request.token.rights.tags)
    return Error{ErrorCode::forbidden, "the marks need a token that is not limited to some tags"};
  guard::KnowledgeByStore stores;
  for (const GuardedBackend& store : request.node.guarded())
    stores[store.scope().name()] = request.node.guard_of(*store.backend)->marks().knowledge();
  return guard::to_marks_page(stores);
}

Result<std::string> render_table(const PageRequest& request, std::string_view title,
                                 const Cells& columns, Cells (*cells_of)(const TagStatus&)) {
  const Listing listing = TRY(list_tags(request));
  const auto& [search, offset, limit, matches, tags, summary, failures] = listing;

  std::string rows;
  for (const TagStatus& tag : tags) {
    rows += fmt::format("<tr><td>{}</td><td>{}</td></tr>\n", escape_html(tag.row.name),
                        fmt::join(cells_of(tag), "</td><td>"));
  }
  std::string footer = fmt::format("{} of {} tags.", tags.size(), matches);
  if (matches - offset > limit) {
    footer +=
        fmt::format(R"( <a href="?search={}&amp;sort={}&amp;offset={}&amp;limit={}">Next</a>)",
                    percent_encode(search), parameter(request.query, "sort").value_or("name"),
                    offset + limit, limit);
  }
  const Status store = request.node.segments().cache().totals().store;
  return fmt::format(
      fmt::runtime(embedded::table_html), fmt::arg("title", title),
      fmt::arg("root", request.ends_in_slash ? "../" : "./"),
      fmt::arg("search", escape_html(search)),
      fmt::arg("problem",
               store ? "" : escape_html(censored(store.error(), request.token.rights).detail)),
      fmt::arg("columns", joined(columns, "</th><th>")), fmt::arg("rows", rows),
      fmt::arg("footer", footer));
}

// Uses the columns of Leaf's /cache page. In Leaf the two buffers swap roles, but here the active
// range is always number 0.
Result<std::string> render_cache(const PageRequest& request) {
  const Cells columns{"name", "init",  "next",   "pos",  "value0",
                      "max0", "step0", "value1", "max1", "step1"};
  return render_table(request, "Buffers", columns, [](const TagStatus& tag) {
    Cells cells{fmt::to_string(tag.range_size > 0), fmt::to_string(tag.standby.count > 0), "0"};
    const auto add = [&](const Range& range, std::int64_t used) {
      const std::uint64_t end = range.count == 0 ? 0 : static_cast<std::uint64_t>(range.last()) + 1;
      cells.insert(cells.end(), {std::to_string(range.first + used * range.stride),
                                 std::to_string(end), std::to_string(range.count)});
    };
    add(tag.active, tag.used);
    add(tag.standby, 0);
    return cells;
  });
}

Result<std::string> render_db(const PageRequest& request) {
  return render_table(request, "Rows", {"tag", "max", "step", "update"}, [](const TagStatus& tag) {
    return Cells{std::to_string(tag.row.max_id), std::to_string(tag.row.step),
                 update_time(tag.row)};
  });
}

Result<std::string> render_decoded_id(const PageRequest& request) {
  const std::int64_t id =
      parse_integer(parameter(request.query, "snowflakeId").value_or("")).value_or(-1);
  const snowflake::Layout& layout = request.node.settings().snowflake.layout;
  const auto [tick, worker, sequence] = layout.split(id);
  if (id < 0 || tick >> layout.tick_bits != 0) {
    return bad_request("snowflakeId must be an ID of the layout " + to_string(layout));
  }
  const std::int64_t per_datacenter = layout.workers_per_datacenter();
  return fmt::format(R"json({{{}"workerId":"{}","sequenceId":"{}","timestamp":"{}({})"}})json",
                     layout.datacenters() > 1
                         ? fmt::format(R"("datacenterId":"{}",)", worker / per_datacenter)
                         : "",
                     worker % per_datacenter, sequence, layout.start_of(tick),
                     snowflake::format_time(layout.start_of(tick)));
}

}  // namespace

std::span<const Page> pages() {
  constexpr std::string_view html = "text/html;charset=UTF-8";
  constexpr std::string_view script = "text/javascript;charset=UTF-8";
  static constexpr std::array<Page, 15> all{{
      {"/", html, render_file<embedded::dashboard_html>},
      {"/dashboard.css", "text/css;charset=UTF-8", render_file<embedded::dashboard_css>},
      {"/dashboard.js", script, render_file<embedded::dashboard_js>},
      {"/client.js", script, render_file<embedded::client_js>},
      {"/display.js", script, render_file<embedded::display_js>},
      {"/outlook.js", script, render_file<embedded::outlook_js>},
      {"/problems.js", script, render_file<embedded::problems_js>},
      {"/rows.js", script, render_file<embedded::rows_js>},
      {"/cache", html, render_cache},
      {"/db", html, render_db},
      {"/api/status", "application/json", render_status},
      {"/api/tags", "application/json", render_tags},
      {"/api/marks", "application/json", render_marks},
      {"/decodeSnowflakeId", "application/json", render_decoded_id},
      {"/metrics", "text/plain; version=0.0.4; charset=utf-8", render_metrics},
  }};
  return all;
}

}  // namespace leafd::api
