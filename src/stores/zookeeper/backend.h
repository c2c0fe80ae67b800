#pragma once

#include <chrono>
#include <vector>

#include "base/url.h"
#include "stores/backend.h"

namespace leafd::zookeeper {

struct Membership {
  std::string hosts;          // HOST:PORT with commas between them, and optionally a /chroot.
  std::string name = "leaf";  // Leaf's leaf.name.
  HostPort address;           // What this node is known by. Each address keeps its worker id.
  std::chrono::seconds timeout{3};
  std::int64_t max_skew_ms = 5000;
};

// The backend for ZooKeeper. Its worker ids come from the sequence that numbers Leaf's nodes, so
// that Leaf and leafd never have the same one.
BackendPointer open_backend(const Membership& membership);

}  // namespace leafd::zookeeper
