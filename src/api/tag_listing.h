#pragma once

#include <unordered_map>

#include "api/monitor.h"

// Searches, sorts and sums up the tags that a request may see, for the dashboard and the pages.
namespace leafd::api {

// How long the tag's buffer would last at its present rate, if it has one and is being used.
std::optional<double> seconds_buffered(const TagVitals& tag);
// It is empty if the tag has no limit of its own. The tag of a code is shown as that code.
std::optional<Supply> limited_supply(const std::string& name, const TagVitals& tag,
                                     const Settings& settings);

// The tag for which some figure is lowest.
struct Lowest {
  void offer(const std::string& candidate, std::optional<double> its_figure);

  std::string tag;
  std::optional<double> figure;  // Empty if no tag has one.
};

// This covers all tags, whatever the search and the page.
struct Summary {
  double rate = 0;
  std::int64_t failing = 0;
  std::int64_t with_problem = 0;
  Lowest troubled;  // The tag with a problem that most needs attention.
  Lowest busiest;
  Lowest driest;
  Lowest scarcest;  // The first of those with a limit to reach it.
  Lowest advised;   // The busiest of those that should have a larger step.
};

struct Listing {
  std::string search;
  std::int64_t offset = 0;
  std::int64_t limit = 0;
  std::int64_t matches = 0;  // On all pages.
  std::vector<TagStatus> tags;
  Summary summary;
  // Why callers are failing, from the record of problems, by scheme and then by name.
  std::map<std::string_view, std::unordered_map<std::string, std::string>> failures;

  // It is null unless that name is failing.
  const std::string* failure_of(std::string_view scheme, const std::string& name) const;
};

// Follows the parameters `search`, `sort`, `offset` and `limit`. It locks one tag at a time.
Result<Listing> list_tags(const PageRequest& request);

}  // namespace leafd::api
