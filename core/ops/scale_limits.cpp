#include "core/ops/scale_limits.h"

#include <algorithm>

namespace bitpress {

float least_output_scale(OpCode code, TensorType type, float first_scale, float second_scale) {
  const float common_scale = 2 * std::max(first_scale, second_scale);
  switch (code) {
    // These shift both inputs left, and can only scale the result down again.
    case OpCode::Add:
    case OpCode::Sub: return common_scale * (type == TensorType::Int16 ? 0x1p-15F : 0x1p-20F);
    case OpCode::SquaredDifference: return common_scale * common_scale * 0x1p-14F;
    case OpCode::HardSwish: return first_scale * 0x1p-7F;
    // XNNPACK, and LiteRT's 64-bit accumulators, take multipliers below 256.
    case OpCode::Conv2D:
    case OpCode::DepthwiseConv2D:
    case OpCode::TransposeConv:
    case OpCode::FullyConnected:
    case OpCode::BatchMatmul:
    case OpCode::Mul: return first_scale * second_scale * 0x1p-8F;
    default: return 0;
  }
}

float least_input_scale(const Operator& op) {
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
