#pragma once

// From an op's operands and options to what core/run/kernels takes.

#include <cstdint>

#include "core/run/kernels/codes.h"
#include "core/run/kernels/extremes.h"
#include "core/run/kernels/window.h"
#include "core/run/runtime/ops/operands.h"

namespace bitpress::op_kernels {

/// Refuses all but int8, uint8, int16 and int32.
kernels::CodeType code_type_of(const Value& value);

/// The scale of a quantized activation, and the codes that stand for reals within `limits`.
kernels::CodeFormat format_of(const Value& value, Range limits = kernels::kNoLimits);

inline Range fused_limits(const OpContext& context) {
  return activation_range(context.options().activation());
}

/// Sizes an axis of a convolution or pool. An input shorter than a VALID window gives no output.
kernels::Axis slide_window(Padding padding, int32_t input, int64_t taps, int64_t stride,
                           int64_t dilation = 1);

inline const float* floats_of(const Value& value) { return value.as<float>().data(); }

/// Writes output 0 with `compute(whether to find the range, output)`, which gives that range.
template <class Compute>
void write_floats(OpContext& context, Compute compute) {
  Value& output = context.output(0);
  const bool finds_range = context.wants_range();
  const Range range = compute(finds_range, output.as<float>().data());
  if (finds_range) output.range = range;
}

/// The step of an op whose output has no elements.
inline void do_nothing(OpContext& /*context*/) {}

}  // namespace bitpress::op_kernels
