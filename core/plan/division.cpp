#include "core/plan/division.h"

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
  // The kernel normalizes both operands and shifts the quotient back. For a quotient well under one
  // step, that shift passes 31 bits and the result saturates.
  const float multiplier =
      numerator.scale / (divisor.scale * magnitudes_of(planning, ref, op.outputs[0]).scale);
  const int spread = std::ilogb(divisor.greatest) - std::ilogb(std::max(1.0F, numerator.least - 1));
  if (spread - 1 > std::ilogb(multiplier)) {
    return FloatReason{FloatCause::Operands,
                       "its numerator can be so small that the integer kernel overflows"};
  }
  return std::nullopt;
}

}  // namespace bitpress
