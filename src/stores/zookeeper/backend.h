#pragma once

#include <chrono>

#include "base/url.h"
#include "stores/backend.h"

namespace leafd::zookeeper {

// The ZooKeeper ensemble to use, and this node's identity in it.
struct Membership {
  std::string hosts;          // HOST:PORT with commas between them, and optionally a /chroot.
  std::string name = "leaf";  // Leaf's leaf.name.
  HostPort address;           // Identifies this node. Each address keeps its worker id.
  std::chrono::seconds timeout{3};
  std::int64_t max_skew_ms = 5000;
};

// Returns the backend for ZooKeeper, which keeps worker ids. They come from the same sequence as
// those of Leaf's nodes, so Leaf and leafd never get the same one.
BackendPointer open_backend(const Membership& membership);

}  // namespace leafd::zookeeper
