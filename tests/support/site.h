#pragma once

#include "support/fault_proxy.h"
#include "support/node.h"
#include "support/sql_server.h"

namespace leafd::test {

// A node, its own database on the shared server, and a proxy between the two.
struct Site {
  explicit Site(const Args& settings = {})
      : node(set(Args{"db=" + db.url_text(proxy.port())} + settings)) {}

  Database db;
  FaultProxy proxy{db.url().hosts.at(0).port};
  Node node;
};

}  // namespace leafd::test
