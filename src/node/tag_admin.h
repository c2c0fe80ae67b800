#pragma once

#include "node/node.h"

namespace leafd {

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
};

struct TagReport {
  std::vector<TagRow> rows;
  std::vector<std::string> remarks{};  // What the operator should know, as whole sentences.
};

Result<TagReport> list_tags(Node& node);

// These two report the tag as it then is. With several ticket servers, they act on each.
Result<TagReport> add_tag(Node& node, const TagArguments& arguments);
Result<TagReport> set_tag(Node& node, const TagArguments& arguments);

// Deletes a stopped node's high-water mark for a tag, and returns the mark that it had for each
// store. It changes nothing in the stores.
Result<std::vector<std::int64_t>> reset_tag(Node& node, const std::string& tag);

// Gives a stamp to every tag that lacks one, so that the next backup has them even if no node runs
// before it.
Status stamp_all_tags(Node& node);

}  // namespace leafd
