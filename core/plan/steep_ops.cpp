// Ops whose inputs span far more than their integer kernels can follow.

#include <algorithm>

#include "core/ops/scale_limits.h"
#include "core/plan/planning.h"

namespace bitpress {
namespace {

/// The int16 EXP and GELU draw 512 straight pieces across the input's range. These ends make each
/// a quarter wide, at which EXP is off by 1%.
constexpr float kLargestTableInput = 64;

/// Room for values beyond the calibrated ones.
constexpr float kUnseenGrowth = 4;

/// Of the values that an activation was seen to take; 0 for a constant.
float seen_magnitude(Planning& planning, TensorRef ref) {
  if (!planning.is_float(ref.subgraph, ref.tensor) || planning.is_constant(ref)) return 0;
  const Range range = planning.ranges.extremes(ref);
  return std::max(-range.min, range.max);
}

bool has_coarse_table(Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  return (op.code == OpCode::Exp || op.code == OpCode::Gelu) &&
         planning.plan[ref].precision == OpPrecision::Int16 &&
         seen_magnitude(planning, {ref.subgraph, op.input(0)}) > kLargestTableInput;
}

/// A QUANTIZE takes each input of MAXIMUM and its like to the output's scale.
bool wraps_an_input(Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  if (op_row(op.code)->constraint != Constraint::SameAsOutput && op.code != OpCode::Relu6)
    return false;
  const TensorConfig& config = *planning.setting(ref).activations;
  const Range output = planning.ranges.chosen({ref.subgraph, op.outputs[0]}, config);
  const float largest = activation_encoding(output, config).scale * kLargestUnclampedCode;
  return std::ranges::any_of(op.inputs, [&](TensorIndex input) {
    return kUnseenGrowth * seen_magnitude(planning, {ref.subgraph, input}) > largest;
  });
}

}  // namespace

void protect_steep_ops(Planning& planning) {
  for (const OpRef ref : planning.all_ops()) {
    if (!planning.plan[ref].is_static()) continue;
    if (has_coarse_table(planning, ref) || wraps_an_input(planning, ref)) {
      planning.leave_in_float(
          ref, {FloatCause::Operands, "its input's range is too wide for the integer kernel"});
    }
  }
}

}  // namespace bitpress
