#include "core/rules/ops/scale_limits.h"

#include <algorithm>

namespace bitpress {

namespace {

/// Kernels refuse, or misread, an activation's bound whose code does not fit an int32.
float least_scale_for_bounds(const Operator& op) {
  const Activation fused = op.options.activation();
  if (op.code == OpCode::Relu6 || fused == Activation::Relu6) return 6 / kLargestUnclampedCode;
  const bool ends_at_one =
      op.code == OpCode::ReluN1To1 || op.code == OpCode::Relu0To1 || fused == Activation::ReluN1To1;
  return ends_at_one ? 1 / kLargestUnclampedCode : 0;
}

float least_scale_for_rescaling(const Operator& op, TensorType type, float first_scale,
                                float second_scale) {
  const bool is_wide = type == TensorType::Int16;
  const float common_scale = 2 * std::max(first_scale, second_scale);
  switch (op.code) {
    // These shift both inputs left, and can only scale the result down again. The optimized int8
    // kernels also cut it to 16 bits before they clamp it.
    case OpCode::Add:
    case OpCode::Sub:
      return is_wide ? common_scale * 0x1p-15F : (first_scale + second_scale) * 0x1p-7F;
    case OpCode::SquaredDifference: return common_scale * common_scale * 0x1p-14F;
    case OpCode::HardSwish: return first_scale * 0x1p-7F;
    case OpCode::Relu:
    case OpCode::Relu6:
    case OpCode::ReluN1To1:
    case OpCode::Relu0To1:
      return first_scale * (is_wide ? 0x1p15F : 0x1p8F) / kLargestUnclampedCode;
    // A product of two int16 codes leaves no bit to shift by. The int8 result is cut like a sum,
    // which shows only where an activation should have clamped it.
    case OpCode::Mul:
      return first_scale * second_scale * (is_wide ? 1 : clamps_output(op) ? 2 : 0x1p-8F);
    // XNNPACK, and LiteRT's 64-bit accumulators, take multipliers below 256.
    case OpCode::Conv2D:
    case OpCode::DepthwiseConv2D:
    case OpCode::TransposeConv:
    case OpCode::FullyConnected:
    case OpCode::BatchMatmul: return first_scale * second_scale * 0x1p-8F;
    default: return 0;
  }
}

}  // namespace

bool clamps_output(const Operator& op) {
  using enum OpCode;
  constexpr OpCode kClamps[] = {Relu, Relu6, ReluN1To1, Relu0To1, HardSwish};
  return op.options.activation() != Activation::None || std::ranges::contains(kClamps, op.code);
}

float least_output_scale(const Operator& op, TensorType type, float first_scale,
                         float second_scale) {
  return std::max(least_scale_for_bounds(op),
                  least_scale_for_rescaling(op, type, first_scale, second_scale));
}

float least_input_scale(const Operator& op) {
  if (op.code == OpCode::AveragePool2D || op.code == OpCode::MaxPool2D)
    return least_scale_for_bounds(op);
  if (op.code != OpCode::Softmax && op.code != OpCode::LogSoftmax) return 0;
  // The kernel holds beta * scale with 26 fractional bits, and needs more than one step of them.
  const float beta = op.options.real("beta", 1);
  return beta > 0 ? 0x1p-26F / beta : 0;
}

std::optional<std::string> why_not_comparable(const Encoding& left, const Encoding& right) {
  if (std::max(left.scale, right.scale) < 1) return std::nullopt;
  return "the integer comparisons need scales under 1";
}

}  // namespace bitpress
