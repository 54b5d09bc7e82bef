#pragma once

#include <numeric>
#include <vector>

namespace bitpress {

/// A union-find.
class DisjointSets {
 public:
  explicit DisjointSets(size_t count) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  size_t set_of(size_t node) {
    while (parents_[node] != node) node = parents_[node] = parents_[parents_[node]];
    return node;
  }
  /// The set of `a` takes in that of `b`.
  void unite(size_t a, size_t b) { parents_[set_of(b)] = set_of(a); }

 private:
  std::vector<size_t> parents_;
};

}  // namespace bitpress
