#include "api/tag_listing.h"

#include <algorithm>
#include <cmath>

#include "api/status.h"
#include "base/text.h"

namespace leafd::api {
namespace {

constexpr std::int64_t largest_page = 1000;

struct Candidate : TagVitals {
  bool is_failing = false;
  double seconds_to_limit() const { return supply().seconds_left.value_or(HUGE_VAL); }
};

// Failing tags come first, then those with a problem, then those in use, and within each group the
// busiest.
double attention_rank(const Candidate& tag) {
  constexpr double above_any_rate = 1e12;
  return -((4 * tag.is_failing + 2 * tag.has_problem + tag.is_in_use) * above_any_rate + tag.rate);
}

using SortKey = double (*)(const Candidate&);

// Tags with equal keys are in order of name.
const std::map<std::string_view, SortKey> sort_keys{
    {"name", [](const Candidate&) { return 0.0; }},
    {"attention", attention_rank},
    {"rate", [](const Candidate& tag) { return tag.rate; }},
    {"step", [](const Candidate& tag) { return static_cast<double>(tag.step); }},
    {"lasts", [](const Candidate& tag) { return seconds_buffered(tag).value_or(HUGE_VAL); }},
    {"waits", [](const Candidate& tag) { return static_cast<double>(tag.counts.waits); }},
    {"errors", [](const Candidate& tag) { return static_cast<double>(tag.counts.errors); }},
    {"limit", [](const Candidate& tag) { return tag.seconds_to_limit(); }},
};

// The tag of a code fails when the code does.
void find_failures(const PageRequest& request, Listing& listing) {
  const code::Formats codes = request.node.settings().codes.get();
  for (const Problem& problem : visible_problems(request)) {
    if (problem.is_cleared || problem.is_by_caller()) continue;
    listing.failures[problem.scheme].try_emplace(problem.name, problem.error.detail);
    if (const auto code = codes.find(problem.name); problem.scheme == "code" && code != codes.end())
      listing.failures["segment"].try_emplace(code->second.tag, problem.error.detail);
  }
}

Status read_page(std::string_view query, Listing& listing) {
  const std::optional<std::string> search = text_parameter(query, "search");
  listing.offset = parse_integer(parameter(query, "offset").value_or("0")).value_or(-1);
  const auto limit = parameter(query, "limit");
  listing.limit = limit ? parse_integer(*limit).value_or(0) : largest_page;
  if (!search || listing.offset < 0 || listing.limit < 1 || listing.limit > largest_page) {
    return bad_request("search must be percent-encoded, offset at least 0, and limit from 1 to {}",
                       largest_page);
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

void add_to(Summary& summary, const std::string& tag, const Candidate& vitals,
            const Settings& settings) {
  summary.rate += vitals.rate;
  summary.failing += vitals.is_failing ? 1 : 0;
  summary.with_problem += vitals.has_problem ? 1 : 0;
  if (vitals.is_failing || vitals.has_problem) summary.troubled.offer(tag, attention_rank(vitals));
  if (vitals.rate > 0) summary.busiest.offer(tag, -vitals.rate);
  if (vitals.advised_step > 0) summary.advised.offer(tag, -vitals.rate);
  summary.driest.offer(tag, seconds_buffered(vitals));
  // A tag that is nearly used up counts as due within a month, however idle it is.
  if (const std::optional<Supply> supply = limited_supply(tag, vitals, settings);
      supply && (supply->seconds_left || supply->is_low())) {
    const double at_most = supply->is_low() ? Supply::notice_seconds : HUGE_VAL;
    summary.scarcest.offer(tag, std::min(supply->seconds_left.value_or(HUGE_VAL), at_most));
  }
}

}  // namespace

std::optional<double> seconds_buffered(const TagVitals& tag) {
  if (tag.is_strict) return {};
  if (tag.would_refuse) return 0;
  if (tag.rate == 0) return {};
  return static_cast<double>(tag.buffered) / tag.rate;
}

std::optional<Supply> limited_supply(const std::string& name, const TagVitals& tag,
                                     const Settings& settings) {
  if (tag.highest == highest_id({}) || settings.segment.id_limit_of(name)) return {};
  return tag.supply();
}

const std::string* Listing::failure_of(std::string_view scheme, const std::string& name) const {
  const auto names = failures.find(scheme);
  return names != failures.end() && names->second.contains(name) ? &names->second.at(name)
                                                                 : nullptr;
}

void Lowest::offer(const std::string& candidate, std::optional<double> its_figure) {
  if (!its_figure || (figure && figure <= its_figure)) return;
  tag = candidate;
  figure = its_figure;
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

  find_failures(request, listing);
  // Each match's sort key and name, up to the end of the page.
  std::set<std::pair<double, std::string>> first;
  const SegmentCache& cache = request.node.segments().cache();
  cache.for_each_tag([&](const std::string& name, const CachedTag& tag) {
    if (!request.token.rights.may_see(name)) return;
    const Candidate vitals{tag.vitals(), listing.failure_of("segment", name) != nullptr};
    add_to(listing.summary, name, vitals, request.node.settings());
    if (!contains_in_any_case(name, listing.search)) return;
    const auto place = static_cast<double>(listing.matches++);
    const double rank = sign * (sort == "-name" ? place : key->second(vitals));
    const bool is_full = std::ssize(first) - listing.limit >= listing.offset;
    if (is_full && rank >= first.rbegin()->first) return;
    if (is_full) first.erase(std::prev(first.end()));
    first.emplace(rank, name);
  });

  std::int64_t place = 0;
  for (const auto& [rank, name] : first) {
    if (place++ < listing.offset) continue;
    if (std::optional<TagStatus> tag = cache.status_of(name))
      listing.tags.push_back(std::move(*tag));
  }
  return listing;
}

}  // namespace leafd::api
