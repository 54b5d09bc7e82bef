// Ops whose inputs span far more than their integer kernels can follow.

#include <algorithm>

#include "core/quantize/plan/planning.h"
#include "core/rules/ops/scale_limits.h"

namespace bitpress {
namespace {

/// The int16 EXP and GELU draw 512 straight pieces across the input's range. These ends make each
/// a quarter wide, at which EXP is off by 1%.
constexpr float kLargestTableInput = 64;

/// The int16 LOGISTIC and TANH hold 12288 times their input in 32 bits.
constexpr float kLargestCurveInput = 0x1p17F;

/// Room for values beyond the calibrated ones.
constexpr float kUnseenGrowth = 4;

/// Of the range that the op would read an activation in; 0 for a constant.
float input_magnitude(Planning& planning, OpRef ref, TensorIndex input) {
  const TensorRef tensor{ref.subgraph, input};
  if (!planning.is_float(ref.subgraph, input) || planning.is_constant(tensor)) return 0;
  const Range range = planning.ranges.chosen(tensor, *planning.setting(ref).activations);
  return std::max(-range.min, range.max);
}

bool outruns_curve(Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  const bool is_wide = planning.plan[ref].precision == OpPrecision::Int16;
  switch (op.code) {
    case OpCode::Exp:
    case OpCode::Gelu:
      return is_wide && input_magnitude(planning, ref, op.input(0)) > kLargestTableInput;
    case OpCode::Logistic:
    case OpCode::Tanh:
      return is_wide && input_magnitude(planning, ref, op.input(0)) > kLargestCurveInput;
    case OpCode::LogSoftmax:
      return planning.ranges.extremes({ref.subgraph, op.outputs[0]}).min <
             range_of(fixed_output(op.code, TensorType::Int8)).min;
    default: return false;
  }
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
    return kUnseenGrowth * input_magnitude(planning, ref, input) > largest;
  });
}

}  // namespace

void protect_steep_ops(Planning& planning) {
  for (const OpRef ref : planning.all_ops()) {
    if (!planning.plan[ref].is_static()) continue;
    if (outruns_curve(planning, ref) || wraps_an_input(planning, ref)) {
      planning.leave_in_float(
          ref, {FloatCause::Operands, "its input's range is too wide for the integer kernel"});
    }
  }
}

}  // namespace bitpress
