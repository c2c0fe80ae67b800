#pragma once

#include <memory>

#include "schemes/scheme.h"
#include "schemes/snowflake/options.h"
#include "stores/tag_store.h"

namespace leafd {

class Node;

// One section of the report of `leafd doctor`.
struct Checkup {
  std::string subject;
  std::vector<Finding> findings;
};

// Either fails with `disabled` if the settings turn the scheme off.
using OpenedScheme = Result<std::unique_ptr<Scheme>>;
using Checkups = Result<std::vector<Checkup>>;

// All that the routes, the tokens, the metrics and `leafd doctor` know of a scheme before it opens.
struct SchemeKind {
  std::string_view name;
  OpenedScheme (*open)(Node& node);
  // It runs on a node that has not started, beside the one that serves, and changes nothing.
  Checkups (*examine)(Node& node) = [](Node& /*node*/) { return Checkups(); };
  // The paths below /api/<name>/, as docs/openapi.json writes them.
  std::vector<std::string_view> routes{"get/{key}"};
  bool needs_store = false;  // Only such a scheme can decide whether the node is ready.
  bool has_tags = true;      // A token's list of tags applies to its keys.
  bool has_ranges = true;    // Its IDs are numbers, so it can answer format=ranges.
  bool has_metrics_when_off = true;
};

// Every scheme that leafd has, in the order in which a node opens and reports them.
const std::vector<SchemeKind>& scheme_catalog();

// The rows that are too long for catalog.cpp have their functions in files of their own.
OpenedScheme open_segments(Node& node);
Checkups examine_segments(Node& node);
OpenedScheme open_time_scheme(Node& node, const snowflake::Options& options);
Checkups examine_time_scheme(Node& node, const snowflake::Options& options);

}  // namespace leafd
