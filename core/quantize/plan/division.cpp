#include "core/quantize/plan/division.h"

#include <algorithm>
#include <cmath>

namespace bitpress {
namespace {

/// How far an operand's values lie from zero, in codes.
struct Magnitudes {
  float scale = 0;
  float least = 0;
  float greatest = 0;
};

Magnitudes magnitudes_of(Planning& planning, OpRef ref, TensorIndex tensor) {
  const Range range = planning.ranges.extremes({ref.subgraph, tensor});
  const float scale = activation_encoding(range, *planning.setting(ref).activations).scale;
  return {scale, std::max({range.min, -range.max, 0.0F}) / scale,
          std::max(-range.min, range.max) / scale};
}

/// In codes, zero aside. The kernel normalizes both operands and shifts the quotient back. For a
/// quotient well under one step, that shift passes 31 bits and the result saturates.
float least_numerator(float greatest_divisor, float multiplier) {
  return std::exp2(std::logb(greatest_divisor) - 1 - std::logb(multiplier));
}

}  // namespace

std::optional<FloatReason> why_division_is_unsafe(Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  if (!planning.is_float(ref.subgraph, op.input(1))) return std::nullopt;
  const Magnitudes numerator = magnitudes_of(planning, ref, op.input(0));
  const Magnitudes divisor = magnitudes_of(planning, ref, op.input(1));
  if (divisor.least < 1) {
    return FloatReason{FloatCause::Operands,
                       "its divisor can round to zero, at which the integer kernel stops"};
  }
  const float multiplier =
      numerator.scale / (divisor.scale * magnitudes_of(planning, ref, op.outputs[0]).scale);
  if (least_numerator(divisor.greatest, multiplier) > std::max(1.0F, numerator.least - 1)) {
    return FloatReason{FloatCause::Operands,
                       "its numerator can be so small that the integer kernel overflows"};
  }
  return std::nullopt;
}

void bound_numerator(Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  const TensorRef numerator{ref.subgraph, op.input(0)};
  std::vector<InputPlan>& inputs = planning.plan[ref].inputs;
  if (!planning.is_float(ref.subgraph, op.input(1)) || planning.is_constant(numerator)) return;
  const Encoding& divisor = inputs[1].encoding;
  const Range divisors = range_of(divisor);
  const float scale = inputs[0].encoding.scale;
  const float output_scale = planning.plan[TensorRef{ref.subgraph, op.outputs[0]}].scale;
  const float least = least_numerator(std::max(-divisors.min, divisors.max) / divisor.scale,
                                      scale / (divisor.scale * output_scale));
  if (least <= 1) return;
  const Range seen = planning.ranges.extremes(numerator);
  if (seen.min > 0) inputs[0].at_least = std::min(least * scale, seen.min);
  if (seen.max < 0) inputs[0].at_most = std::max(-least * scale, seen.max);
}

}  // namespace bitpress
