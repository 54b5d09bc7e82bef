#include "core/quantize/plan/pointwise.h"

#include "core/rules/ops/versions.h"

namespace bitpress {

bool is_pointwise(const Model& model, OpRef ref) {
  const Operator& op = model[ref];
  if (op.code != OpCode::Conv2D || op.input(0) == kNoTensor || op.input(1) == kNoTensor)
    return false;
  const Shape& input = model[TensorRef{ref.subgraph, op.input(0)}].shape;
  const Shape& weights = model[TensorRef{ref.subgraph, op.input(1)}].shape;
  return input.size() == 4 && weights.size() == 4 && weights[1] == 1 && weights[2] == 1 &&
         weights[3] == input[3] && op.options.integer("stride_w") == 1 &&
         op.options.integer("stride_h") == 1 && op.options.activation() <= Activation::Relu6;
}

bool can_be_per_pixel(const Target& target) {
  if (target.runtime != Runtime::LiteRt || target.per_tensor_fully_connected) return false;
  const OperandTypes types{.weights = TensorType::Int8, .per_channel = true};
  return target.oldest_runtime_version.empty() ||
         !is_older_runtime(target.oldest_runtime_version,
                           first_release_for({.code = OpCode::FullyConnected}, types));
}

}  // namespace bitpress
