#pragma once

// What quantizing does to a model's speed: which ops it takes off the target's fast path.

#include <set>
#include <vector>

#include "core/quantize/rewrite/rewrite.h"
#include "core/rules/target/fast_path.h"

namespace bitpress {

class FastPath {
 public:
  /// The float model must outlive it. A target that avoids float has no other form to offer an op.
  FastPath(const Model& model, const Target& target);

  /// The float model's ops that are on it as they stand, and off it once rewritten.
  std::set<OpRef> left_in(const Rewritten& rewritten) const;

  /// The same for some settings. Without statistics, ranges and weights are made up.
  std::set<OpRef> left_under(const ResolvedRecipe& settings, const Statistics* statistics) const;

 private:
  const Model& model_;
  Target target_;
  std::set<OpRef> slow_in_float_;
};

/// The result's ops that are off the fast path, less those that were off it in the original.
std::vector<SlowOp> added_slow_ops(const Model& original, const Model& result,
                                   const Target& target);

/// How many of those compute: converting an activation takes little time wherever it runs.
size_t count_slowed_ops(const Model& original, const Model& result, const Target& target);

}  // namespace bitpress
