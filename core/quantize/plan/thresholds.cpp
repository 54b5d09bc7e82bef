// Rounding moves values across a threshold, and each such value flips a truth value. None moves if
// the threshold lies midway between two codes.

#include <algorithm>
#include <cmath>

#include "core/quantize/plan/planning.h"

namespace bitpress {
namespace {

/// Of a step. It sends a value that equals the threshold to the side where the float op has it.
constexpr double kTieMargin = 1.0 / 64;

/// A threshold nearer to zero would widen the range by more than a quarter.
constexpr double kLeastThresholdSteps = 3.5;

bool is_ordering(OpCode code) {
  return is_comparison(code) && code != OpCode::Equal && code != OpCode::NotEqual;
}

void align_threshold(Planning& planning, OpRef ref, int position) {
  const Operator& op = planning.model[ref];
  const TensorRef constant{ref.subgraph, op.input(1 - position)};
  if (op.inputs.size() != 2 || std::ranges::contains(op.inputs, kNoTensor) ||
      !planning.is_constant(constant))
    return;
  const Range values = planning.ranges.extremes(constant);
  const TensorRef source = planning.range_source(ref, position);
  const TensorStatistics* seen = planning.ranges.statistics(source);
  if (values.min != values.max || seen == nullptr || seen->pinned) return;

  const TensorConfig& config = *planning.setting(ref).activations;
  const Range range = planning.ranges.chosen(source, config);
  const float threshold = values.min;
  const double steps = std::abs(threshold) / activation_encoding(range, config).scale;
  if (threshold <= range.min || threshold >= range.max || steps <= kLeastThresholdSteps) return;

  const bool ties_go_down =
      (op.code == OpCode::Greater || op.code == OpCode::LessEqual) == (position == 0);
  const double midway = 0.5 + (ties_go_down == (threshold > 0) ? -kTieMargin : kTieMargin);
  const auto widening = static_cast<float>(steps / (std::floor(steps - midway) + midway));
  planning.ranges.settle(source, {range.min * widening, range.max * widening});
}

}  // namespace

void align_thresholds(Planning& planning) {
  for (const OpRef ref : planning.all_ops()) {
    if (!planning.plan[ref].is_static() || !is_ordering(planning.model[ref].code)) continue;
    for (const int position : {0, 1}) align_threshold(planning, ref, position);
  }
}

}  // namespace bitpress
