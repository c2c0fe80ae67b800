#pragma once

#include "app/settings.h"

namespace leafd::app {

struct RecoverArguments {
  std::vector<std::string> nodes;       // The URLs of running nodes.
  std::vector<std::string> state_dirs;  // Those of stopped nodes, or copies of them.
  bool is_nothing_lost = false;
  bool applies = false;
};

// Prints each tag's counter beside the highest that any node has seen, and the lift that makes it
// safe. It writes nothing unless told to apply that.
Status recover(const Settings& settings, const RecoverArguments& arguments);

}  // namespace leafd::app
