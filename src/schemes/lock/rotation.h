#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

namespace leafd::lock {

// A set of names that are visited in turn, a few at a time. Not thread-safe.
class Rotation {
 public:
  void add(const std::string& name) { names_.insert(name); }
  void remove(const std::string& name) { names_.erase(name); }

  // Returns up to `most` different names, starting after the last one that it returned.
  std::vector<std::string> next(std::size_t most) {
    std::vector<std::string> visited;
    for (auto at = names_.upper_bound(last_); visited.size() < std::min(most, names_.size());) {
      if (at == names_.end()) at = names_.begin();
      visited.push_back(*at++);
    }
    if (!visited.empty()) last_ = visited.back();
    return visited;
  }

 private:
  std::set<std::string> names_;
  std::string last_;
};

}  // namespace leafd::lock
