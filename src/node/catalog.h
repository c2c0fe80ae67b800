#pragma once

#include <memory>

#include "schemes/scheme.h"
#include "schemes/snowflake/options.h"
#include "stores/tag_store.h"

namespace leafd {

class Node;
struct Settings;

// One section of the report of `leafd doctor`.
struct Checkup {
  std::string subject;
  std::vector<Finding> findings;
};

// Both of these hold the error `disabled` if the settings turn the scheme off.
using OpenedScheme = Result<std::unique_ptr<Scheme>>;
using Checkups = Result<std::vector<Checkup>>;

// Carries out a change that has been checked, and so cannot fail.
using Change = std::function<void()>;

// One path below /api/<scheme>/.
struct Route {
  std::string_view path;      // As docs/openapi.json writes it. Its first part is the verb.
  bool is_read_only = false;  // A command that changes nothing takes GET. Others need POST.
  std::string_view right{};   // What a token's `schemes` must list, if not the scheme's name.
};

// Describes a scheme to the routes, the tokens, the metrics and `leafd doctor`, without opening it.
struct SchemeKind {
  std::string_view name;
  OpenedScheme (*open)(Node& node);
  // Runs the checks of `leafd doctor`. The node has not been started, and a daemon may be using the
  // same state directory, so this must change nothing.
  Checkups (*examine)(Node& node) = [](Node& /*node*/) { return Checkups(); };
  // Checks what new settings would change in a running scheme, which is null if it is off. It may
  // block, and must change nothing itself.
  Result<Change> (*prepare_reload)(Node& node, Scheme* scheme, const Settings& fresh) = nullptr;
  std::vector<Route> routes{{"get/{key}"}};
  bool needs_store = false;        // Only such a scheme can decide whether the node is ready.
  bool takes_any_name = false;     // Callers choose its keys, and it keeps no counter for them.
  bool has_tags = true;            // A token's list of tags applies to its keys.
  bool is_numeric = true;          // Its IDs are numbers, so it can answer format=ranges.
  bool refuses_retry_key = false;  // Callers might expect `key` to make a request safe to repeat.
  bool has_metrics_when_off = true;
};

// One row of a node's table of schemes. A scheme that is off is there too, and answers `disabled`.
struct SchemeEntry {
  const SchemeKind& kind;
  std::unique_ptr<Scheme> scheme;
  bool is_on = true;
};

// Every scheme that leafd has, in the order in which a node opens and reports them.
const std::vector<SchemeKind>& scheme_catalog();

// These functions of the catalog are defined in the files beside this one.
OpenedScheme open_segments(Node& node);
Checkups examine_segments(Node& node);
OpenedScheme open_time_scheme(Node& node, const snowflake::Options& options);
Checkups examine_time_scheme(Node& node, const snowflake::Options& options);
OpenedScheme open_serials(Node& node);
Checkups examine_serials(Node& node);
Result<Change> prepare_serials(Node& node, Scheme* scheme, const Settings& fresh);
OpenedScheme open_codes(Node& node);
Checkups examine_codes(Node& node);
Result<Change> prepare_codes(Node& node, Scheme* scheme, const Settings& fresh);

}  // namespace leafd
