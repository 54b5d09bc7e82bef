#include <algorithm>
#include <cmath>

#include "core/run/runtime/compute/compute.h"
#include "core/run/runtime/compute/elementwise_steps.h"
#include "core/run/runtime/compute/formats.h"
#include "core/run/runtime/ops/numbers.h"

namespace bitpress::op_kernels {
namespace {

using kernels::Elementwise;
using kernels::kNoLimits;

/// Sizes the output, and says whether the op is in float.
bool prepare_unary(OpContext& context) {
  using enum TensorType;
  const Value& input = context.input(0);
  require_type(input, {Float32, Int8, Uint8, Int16});
  resize_like(context, input, input.shape);
  return input.type == Float32;
}

Run clamp_to(OpContext& context, Range limits) {
  if (prepare_unary(context)) return float_step(context, Elementwise::Copy, limits, 0.0F);
  return scaling_step(context, Elementwise::Copy, 1, limits);
}

Run leaky_relu(OpContext& context) {
  const float alpha = context.options().real("alpha");
  if (prepare_unary(context)) return float_step(context, Elementwise::Prelu, kNoLimits, alpha);
  return scaling_step(context, Elementwise::Prelu, alpha, kNoLimits);
}

Run hard_swish(OpContext& context) {
  if (prepare_unary(context)) return float_step(context, Elementwise::HardSwish, kNoLimits, 0.0F);
  require_type(context.input(0), {TensorType::Int8, TensorType::Uint8});
  const kernels::CodeFormat input = format_of(context.input(0));
  const kernels::CodeFormat output = format_of(context.output(0));
  return table_step(context, [&](int32_t code) {
    const double real = double{input.scale} * (code - input.zero_point);
    return output.code_at(saturating_cast<int32_t>(
        std::round(real * std::clamp(real / 6 + 0.5, 0.0, 1.0) / output.scale)));
  });
}

}  // namespace

Rows activation_rows() {
  static constexpr Row kRows[] = {
      {OpCode::Relu, [](OpContext& context) { return clamp_to(context, {0, kNoLimits.max}); }},
      {OpCode::Relu6, [](OpContext& context) { return clamp_to(context, {0, 6}); }},
      {OpCode::ReluN1To1, [](OpContext& context) { return clamp_to(context, {-1, 1}); }},
      {OpCode::Relu0To1, [](OpContext& context) { return clamp_to(context, {0, 1}); }},
      {OpCode::LeakyRelu, leaky_relu},
      {OpCode::HardSwish, hard_swish},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
