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

// Both of these hold the error `disabled` if the settings turn the scheme off.
using OpenedScheme = Result<std::unique_ptr<Scheme>>;
using Checkups = Result<std::vector<Checkup>>;

// Describes a scheme to the routes, the tokens, the metrics and `leafd doctor`, without opening it.
struct SchemeKind {
  std::string_view name;
  OpenedScheme (*open)(Node& node);
  // Runs the checks of `leafd doctor`. The node has not been started, and a daemon may be using the
  // same state directory, so this must change nothing.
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

// These functions of the catalog are defined in segments.cpp, tag_checks.cpp and time_schemes.cpp.
OpenedScheme open_segments(Node& node);
Checkups examine_segments(Node& node);
OpenedScheme open_time_scheme(Node& node, const snowflake::Options& options);
Checkups examine_time_scheme(Node& node, const snowflake::Options& options);

}  // namespace leafd
