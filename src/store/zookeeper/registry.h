#pragma once

#include <chrono>
#include <vector>

#include "base/host_port.h"
#include "snowflake/worker_registry.h"

namespace leafd::zookeeper {

struct Membership {
  std::string hosts;          // HOST:PORT with commas between them, and optionally a /chroot.
  std::string name = "leaf";  // Leaf's leaf.name.
  HostPort address;           // What this node is known by. Each address keeps its worker id.
  std::chrono::seconds timeout{3};
  std::int64_t max_skew_ms = 5000;
};

// The node under which Leaf and leafd number themselves, from the ensemble's root.
std::string numbering_path(const Membership& membership);

// The servers of the ensemble that give no session.
std::vector<std::string> unreachable_servers(const Membership& membership);

// Worker ids from the sequence that numbers Leaf's nodes, so that Leaf and leafd never have the
// same one. It connects on first use.
std::unique_ptr<snowflake::WorkerRegistry> worker_registry(const Membership& membership,
                                                           const std::string& scheme);

}  // namespace leafd::zookeeper
