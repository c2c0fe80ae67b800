#pragma once

#include "app/settings.h"

namespace leafd::app {

// What was given on the command line, as typed.
struct TagArguments {
  std::string name;
  std::optional<std::string> step;
  std::optional<std::string> max_id;
  std::optional<std::string> above;
  std::optional<std::string> redis_key;
  // "none" clears these.
  std::optional<std::string> max_step;
  std::optional<std::string> strict_order;
  std::optional<std::string> id_limit;
  std::optional<std::string> clock_floor;
  std::optional<std::string> safety_gap;
  bool as_json = false;
};

Status list_tags(const Settings& settings, const TagArguments& arguments);
// These two print the tag as it then is. With several ticket servers, they act on each.
Status add_tag(const Settings& settings, const TagArguments& arguments);
Status set_tag(const Settings& settings, const TagArguments& arguments);

// Has a stopped node forget a tag's high-water mark. It changes no tag in the store.
Status reset_tag(const Settings& settings, const TagArguments& arguments);

}  // namespace leafd::app
