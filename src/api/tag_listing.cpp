#include "api/tag_listing.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace leafd::api {
namespace {

constexpr std::int64_t largest_page = 1000;

// Failing tags come first, then those with a problem, and within each group the busiest.
double attention_rank(const TagVitals& tag) {
  constexpr double above_any_rate = 1e12;
  return -((2 * tag.is_failing + tag.has_problem) * above_any_rate + static_cast<double>(tag.rate));
}

using SortKey = double (*)(const TagVitals&);

// Tags with equal keys are in order of name.
const std::map<std::string_view, SortKey> sort_keys{
    {"name", [](const TagVitals&) { return 0.0; }},
    {"attention", attention_rank},
    {"rate", [](const TagVitals& tag) { return static_cast<double>(tag.rate); }},
    {"step", [](const TagVitals& tag) { return static_cast<double>(tag.step); }},
    {"lasts", [](const TagVitals& tag) { return seconds_buffered(tag).value_or(HUGE_VAL); }},
    {"waits", [](const TagVitals& tag) { return static_cast<double>(tag.counts.waits); }},
    {"errors", [](const TagVitals& tag) { return static_cast<double>(tag.counts.errors); }},
    {"limit", [](const TagVitals& tag) { return seconds_to_limit(tag).value_or(HUGE_VAL); }},
};

Status read_page(std::string_view query, Listing& listing) {
  const std::optional<std::string> search = text_parameter(query, "search");
  listing.offset = parse_integer(parameter(query, "offset").value_or("0")).value_or(-1);
  const auto limit = parameter(query, "limit");
  listing.limit = limit ? parse_integer(*limit).value_or(0) : largest_page;
  if (!search || listing.offset < 0 || listing.limit < 1 || listing.limit > largest_page) {
    return bad_request(fmt::format(
        "search must be percent-encoded, offset at least 0, and limit from 1 to {}", largest_page));
  }
  listing.search = std::string(trim(*search));
  return {};
}

bool contains_in_any_case(std::string_view name, std::string_view part) {
  const auto same_letter = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  return part.empty() ||
         std::search(name.begin(), name.end(), part.begin(), part.end(), same_letter) != name.end();
}

void add_to(Summary& summary, const TagPointer& tag, const TagVitals& vitals) {
  summary.rate += vitals.rate;
  summary.failing += vitals.is_failing ? 1 : 0;
  summary.with_problem += vitals.has_problem ? 1 : 0;
  if (vitals.is_failing || vitals.has_problem) summary.troubled.offer(tag, attention_rank(vitals));
  if (vitals.rate > 0) summary.busiest.offer(tag, -vitals.rate);
  if (vitals.advised_step > 0) summary.advised.offer(tag, -vitals.rate);
  summary.driest.offer(tag, seconds_buffered(vitals));
}

}  // namespace

std::optional<double> seconds_buffered(const TagVitals& tag) {
  if (tag.is_strict) return {};
  if (tag.is_failing && tag.buffered == 0) return 0;
  if (tag.rate == 0) return {};
  return static_cast<double>(tag.buffered) / static_cast<double>(tag.rate);
}

std::optional<double> seconds_to_limit(const TagVitals& tag) {
  if (tag.rate == 0) return {};
  return (static_cast<double>(tag.headroom) + static_cast<double>(tag.buffered)) /
         static_cast<double>(tag.rate);
}

void Lowest::offer(const TagPointer& candidate, std::optional<double> its_figure) {
  if (!its_figure || (tag && figure <= *its_figure)) return;
  tag = candidate;
  figure = *its_figure;
}

Result<Listing> list_tags(const PageRequest& request) {
  Listing listing;
  TRY(read_page(request.query, listing));
  const std::string_view sort = parameter(request.query, "sort").value_or("name");
  const int sign = sort.starts_with('-') ? -1 : 1;
  const auto key = sort_keys.find(sort.substr(sign < 0 ? 1 : 0));
  if (key == sort_keys.end()) {
    return bad_request(
        "sort must be name, attention, rate, step, lasts, waits, errors or limit, "
        "with a minus sign before it to put the highest first");
  }

  const auto tags = request.node.segments().cache.tags();
  const bool reverses_names = sort == "-name";
  std::vector<std::pair<double, std::int64_t>> matches;  // Each one's key, and its place in `tags`.
  for (std::int64_t place = 0; place < std::ssize(*tags); ++place) {
    const TagPointer& tag = (*tags)[place];
    if (!request.token.rights.may_see(tag->name())) continue;
    const TagVitals vitals = tag->read_vitals();
    add_to(listing.summary, tag, vitals);
    if (contains_in_any_case(tag->name(), listing.search))
      matches.emplace_back(
          reverses_names ? -static_cast<double>(place) : sign * key->second(vitals), place);
  }
  listing.matches = std::ssize(matches);
  const std::int64_t first = std::min(listing.offset, listing.matches);
  const std::int64_t end = std::min(first + listing.limit, listing.matches);
  std::ranges::partial_sort(matches, matches.begin() + end);
  for (std::int64_t i = first; i < end; ++i)
    listing.tags.push_back((*tags)[matches[i].second]->read_status());
  return listing;
}

}  // namespace leafd::api
